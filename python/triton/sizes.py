"""Integer arithmetic for grids and block sizes, on the host or on a kernel's constants."""

from .source.constexpr_function import constexpr_function


@constexpr_function
def cdiv(x: int, y: int) -> int:
    """`x / y`, rounded up."""
    return (x + y - 1) // y


@constexpr_function
def next_power_of_2(n: int) -> int:
    """The smallest power of two that is at least `n`; 0 if `n` is not positive."""
    if isinstance(n, int):
        return 1 << (n - 1).bit_length() if n > 0 else 0
    # NumPy's integers and PyTorch's symbolic sizes have operators, but no `bit_length`.
    below = n - 1
    for doubling in range(6):
        below = below | (below >> (1 << doubling))
    return below + 1

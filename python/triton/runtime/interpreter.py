"""A name that PyTorch imports."""


class InterpretedFunction:
    """Has no instances: under TRITON_INTERPRET a kernel is still a `JITFunction`, and runs in the simulator."""

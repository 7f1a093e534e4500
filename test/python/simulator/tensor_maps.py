import torch

from triton._C import libruntime

_DATA_TYPES = {torch.int32: 3, torch.float16: 6, torch.float32: 7}


def tensor_map(tensor, box, swizzle=16, fill_with_nan=False):
    """The bytes of a tensor map. `box` has its outermost side first, and `swizzle` is in bytes."""

    def innermost_first(values, length):
        return [*reversed(values), *[0] * (length - len(values))]

    return libruntime.sim.encode_tensor_map(
        data_type=_DATA_TYPES[tensor.dtype],
        rank=tensor.dim(),
        address=tensor.data_ptr(),
        shape=innermost_first(tensor.shape, 5),
        strides=innermost_first([stride * tensor.element_size() for stride in tensor.stride()[:-1]], 4),
        box=innermost_first(box, 5),
        swizzle=(16, 32, 64, 128).index(swizzle),
        fill=fill_with_nan,
    )

"""The pieces of NVIDIA's toolkit that compiles use under the current settings."""

from .. import knobs
from ..installation.driver_library import major_release
from ..installation.programs import Tool, find, release, suits_driver


def ptxas() -> str:
    return knobs.nvidia.ptxas.path


def advice_on_ptxas() -> str:
    """What to add to the message of a cubin that did not load, if `ptxas` is why."""
    library = knobs.nvidia.libcuda_path
    if suits_driver(path := ptxas(), library):
        return ""
    return (
        f"\n{path} is from CUDA {Tool(path).version}, but the driver loads only the code of CUDA "
        f"{major_release(library)}: `pip install nvidia-cuda-nvcc-cu12`, and leave TRITON_PTXAS_PATH unset"
    )


def libdevice() -> str:
    """It is linked before there is PTX, so it need not come from the release that `ptxas` does."""
    relative = "nvvm/libdevice/libdevice.10.bc"
    return find(knobs.nvidia.libdevice_path, "TRITON_LIBDEVICE_PATH", relative, "nvidia-cuda-nvcc-cu12")[0]


def nvdisasm() -> str:
    """The newest, as an older one may not read the cubins."""
    found = find(knobs.nvidia.nvdisasm_path, "TRITON_NVDISASM_PATH", "bin/nvdisasm", "nvidia-cuda-nvdisasm")
    return max(found, key=release)

"""Timing kernels, reporting the results, and comparing outputs."""

from .comparison import assert_close, cuda_memcheck
from .hardware import get_dram_gbps, get_max_simd_tflops, get_max_tensorcore_tflops, nvsmi, set_gpu_clock
from .reports import Benchmark, Mark, perf_report
from .timing import _summarize_statistics, cuda_graph_without_gc, do_bench, do_bench_cudagraph

__all__ = [
    "Benchmark",
    "Mark",
    "_summarize_statistics",
    "assert_close",
    "cuda_graph_without_gc",
    "cuda_memcheck",
    "do_bench",
    "do_bench_cudagraph",
    "get_dram_gbps",
    "get_max_simd_tflops",
    "get_max_tensorcore_tflops",
    "nvsmi",
    "perf_report",
    "set_gpu_clock",
]

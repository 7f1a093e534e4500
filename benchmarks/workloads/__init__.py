"""The kernels that the benchmarks measure and the tests check. They run on any Triton 3.6."""

"""The places where kernels run: a GPU, or the simulator."""

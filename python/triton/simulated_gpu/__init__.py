"""Lets code that was written for "cuda" run in the simulator. `docs/simulated-gpu.md` is the manual.

Tensors stay on the CPU. PyTorch's internals and this package see that, and all other code sees one GPU.
"""

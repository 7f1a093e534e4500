"""NVIDIA's GPUs: options, `ptxas` and the CUDA driver."""

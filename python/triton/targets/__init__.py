"""The GPUs that code is made for: their options, and `ptxas`."""

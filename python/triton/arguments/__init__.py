"""What programs pass to kernels: tensors, tuples of them, and the names of their types."""

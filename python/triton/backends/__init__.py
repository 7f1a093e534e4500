"""Targets, and the drivers that run kernels on them."""

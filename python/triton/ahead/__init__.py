"""Writes C that launches kernels with no Python."""

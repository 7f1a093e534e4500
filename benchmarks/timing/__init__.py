"""Sets predicted times beside published ones."""

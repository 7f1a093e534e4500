"""A kernel's source, and all else that tracing it reads."""

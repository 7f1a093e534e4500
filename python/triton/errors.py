"""The root of the exception hierarchy."""


class TritonError(Exception):
    """Base of the errors that compiling, tuning or loading a kernel raises."""

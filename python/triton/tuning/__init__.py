"""Decorators that choose some of a kernel's arguments at each launch."""

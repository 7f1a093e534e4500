"""Fuzzers of the compiler. `python -m fuzz --help`, with `test/python` on the path, says how to run them."""

"""The native modules: `libtriton` compiles, and `libruntime` launches and simulates."""

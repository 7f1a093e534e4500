"""The time of `import triton`, with the language, in a process that has imported nothing else."""

import time

start = time.perf_counter()
import triton.language  # noqa: E402, F401

print((time.perf_counter() - start) * 1e3)

from typing import Any

libruntime: Any
libtriton: Any

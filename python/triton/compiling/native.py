"""Calls into `libtriton`, which is loaded only when something has to be compiled."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .. import knobs
from ..errors import CompilationError

if TYPE_CHECKING:
    from .._C.libtriton import ir
    from ..targets.options import CUDAOptions


def _library() -> Any:
    from .._C import libtriton

    return libtriton


@contextlib.contextmanager
def _user_errors() -> Iterator[None]:
    try:
        yield
    except _library().UserError as error:
        raise CompilationError.from_native(error) from None


def context() -> ir.Context:
    return _library().ir.context()


def read_text(path: str) -> str:
    """A file of IR, or as much of it as shows that it is too long."""
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return file.read(_library().ir.MOST_TEXT_BYTES + 1)


def text_of(module: ir.Module) -> str:
    with _user_errors():
        module.verify()
    return str(module)


def parse_ttir(text: str, file_name: str, ir_context: ir.Context | None = None) -> ir.Module:
    with _user_errors():
        data = text.encode(errors="surrogateescape")
        return _library().ir.parse_module(data, ir_context or context(), file_name=os.fsencode(file_name))


def entry_of(module: ir.Module) -> tuple[str, list[str]]:
    """The name and the signature of a module's kernel."""
    with _user_errors():
        return module.get_entry_func_name(), module.get_entry_signature()


def settings(options: CUDAOptions) -> dict[str, Any]:
    """All that decides the PTX for a given module."""
    return {
        "capability": options.capability,
        "num_warps": options.num_warps,
        "num_stages": options.num_stages,
        "schedule_hints": options.schedule_hints,
        "auto_schedule": options.auto_schedule,
        "wants_pairs": options.num_ctas > 1 and options.schedule_hints,
        "plain_launch": options.plain_launch,
        "ptx_version": options.ptx_version,
        "maxnreg": options.maxnreg or 0,
        "enable_fp_fusion": options.enable_fp_fusion,
        "enable_reflect_ftz": options.enable_reflect_ftz,
        "line_info": not knobs.compilation.disable_line_info,
        "extern_libs": [path for _, path in options.extern_libs],
    }


def lower(module: ir.Module, settings: dict[str, Any], *, texts: bool = False, dump: bool = False) -> dict[str, Any]:
    """From TTIR to PTX. Other threads run meanwhile."""
    with _user_errors():
        return _library().compile(
            module,
            **settings | {"extern_libs": list(map(os.fsencode, settings["extern_libs"]))},
            texts=texts,
            dump=dump,
            verify_each=knobs.compilation.verify_passes,
            reproducer_dir=os.fsencode(os.path.join(knobs.cache.dump_dir, "reproducers")),
        )

"""Write C functions that choose among the kernels that `python -m triton.tools.compile` has written."""

import argparse
from pathlib import Path

from ..ahead.dispatcher import write_dispatchers
from ..ahead.interface import checked_identifier, header, read_interface


def main() -> None:
    parser = argparse.ArgumentParser("python -m triton.tools.link", description=__doc__)
    parser.add_argument("headers", nargs="+", help="the kernels' headers; their order numbers the algorithms")
    parser.add_argument("--out", "-o", type=Path, default=Path("kernels"), help="the files' path, without .c and .h")
    parser.add_argument("--prefix", default="", help="goes before the name of each function")
    options = parser.parse_args()
    try:
        prefix = options.prefix and checked_identifier(options.prefix, "--prefix")
        declarations, source = write_dispatchers(map(read_interface, options.headers), prefix)
        options.out.with_suffix(".h").write_text(header(declarations), encoding="utf-8")
        options.out.with_suffix(".c").write_text(source, encoding="utf-8")
    except (OSError, ValueError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()

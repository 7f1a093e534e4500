"""The `triton-opt` command, which runs the compiler's passes on IR text."""

import os
import sys

from triton._C import libtriton


def main() -> None:
    sys.exit(libtriton.opt_main(["triton-opt", *map(os.fsencode, sys.argv[1:])]))


if __name__ == "__main__":
    main()

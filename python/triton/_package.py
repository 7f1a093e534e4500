"""Which release this is, and where it is installed."""

import os

#: The release of upstream Triton that this one stands in for. A wheel's build may write another here.
BUILT_AS = "3.6.0"
RELEASE = "nereid.2"
PACKAGE_DIR = os.path.dirname(__file__)

#: Each language level, with the version that it goes by unless another is named.
LEVELS = {"3.6": "3.6.0", "3.7": "3.7.1", "3.8": "3.8.0", "3.9": "3.9.0"}


def version_at(level: str) -> str:
    """The public version that a level such as "3.9", or a whole version such as "3.9.0+local", stands for."""
    public = str(level).strip().partition("+")[0]
    series, _, patch = public.rpartition(".")
    if series in LEVELS and patch.isascii() and patch.isdigit():
        return public
    if public not in LEVELS:
        raise ValueError(f"the language level is one of {', '.join(LEVELS)}, not {level!r}")
    return BUILT_AS if BUILT_AS.startswith(f"{public}.") else LEVELS[public]

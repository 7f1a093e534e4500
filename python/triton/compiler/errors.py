"""Names that programs import from here."""

from ..errors import (
    CompilationError,
    CompileTimeAssertionFailure,
    SourceLine,
    TritonError,
    UnsupportedLanguageConstruct,
    characters,
)

__all__ = [
    "CompilationError",
    "CompileTimeAssertionFailure",
    "SourceLine",
    "TritonError",
    "UnsupportedLanguageConstruct",
    "characters",
]

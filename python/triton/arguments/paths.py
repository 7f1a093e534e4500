"""Index paths into nested tuples of arguments: `(2, 0)` is the first element of the third argument."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeGuard, TypeVar

Path = tuple[int, ...]
T = TypeVar("T")


def is_namedtuple(val: object) -> TypeGuard[NamedTuple]:
    return isinstance(val, tuple) and hasattr(val, "_fields")


def tuple_like(model: object, items: Iterable[T]) -> tuple[T, ...]:
    """A tuple of `items`, with the field names of `model` if it has any."""
    return type(model)._make(items) if is_namedtuple(model) else tuple(items)


def leaves(value: object, path: Path = ()) -> Iterator[tuple[Path, object]]:
    """Everything in `value` that is not a tuple or a list, in order."""
    if isinstance(value, tuple | list):
        for index, item in enumerate(value):
            yield from leaves(item, (*path, index))
    else:
        yield path, value


def get_iterable_path(iterable: Any, path: Path) -> Any:
    for index in path:
        iterable = iterable[index]
    return iterable


def find_paths_if(iterable: object, pred: Callable[[Path, Any], bool]) -> list[Path]:
    return [path for path, leaf in leaves(iterable) if pred(path, leaf)]

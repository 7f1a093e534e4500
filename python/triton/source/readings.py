"""What tracing learns from opaque objects: each attribute that it reads, and each call that it makes.

The kernel is decided by its sources and by these questions with their answers. So the questions can be put again, by
a later launch or another process, in place of tracing. An object that is used in any other way has *escaped*, and
then only the traced TTIR tells which kernel is meant.
"""

from __future__ import annotations

import sys
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ..language.builder import current
from ..language.constants import Tuple, base_value, constexpr, is_aggregate
from ..language.dtypes import block_type, dtype, pointer_type
from .callables import JITCallable
from .dependencies import Describer
from .guards import Guard, Match, guard_identity, without_repeats
from .values import MISSING, home_of, is_pure_builtin, is_replaceable
from .watching import Watch

#: A call in the form that JSON stores.
Question = list[Any]


class _Step(NamedTuple):
    question: Question
    answer: str
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    result: Any
    #: Whether the result is an object that has not been met before.
    is_new: bool

    @property
    def operands(self) -> tuple[object, ...]:
        return *self.args, *self.kwargs.values()


class _NoStoredForm(Exception):
    """A question involves a run-time value, or an object whose origin is not known."""


def _parts(value: object) -> Iterator[object]:
    """A value, or all the things that it is made of."""
    if isinstance(value, constexpr):
        yield from _parts(value.value)
    elif isinstance(value, tuple | list):
        yield type(value)
        for member in value:
            yield from _parts(member)
    elif type(value) is slice:
        yield from _parts((value.start, value.stop, value.step))
    else:
        yield value


def _is_same(a: object, b: object) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_is_same, a, b))
    return type(a) in (int, str, types.MethodType, types.BuiltinMethodType) and a == b


class Readings:
    """One trace's questions to the objects that `describer` has numbered."""

    def __init__(self, describer: Describer) -> None:
        self.describer = describer
        self._steps: list[_Step] = []
        self._latest: dict[str, Any] = {}
        self._escaped: dict[int, Any] = {}
        self._note_aggregates(0)

    @property
    def is_complete(self) -> bool:
        """Whether the answers decide the kernel."""
        return not self._escaped

    @property
    def questions(self) -> list[Question]:
        return [step.question for step in self._steps]

    @property
    def transcript(self) -> str:
        return repr([(step.question, step.answer) for step in self._steps])

    def _opaque_in(self, values: object) -> list[object]:
        opaque = self.describer.opaque
        return [part for part in _parts(values) if id(part) in opaque] if opaque else []

    def is_opaque(self, value: object) -> bool:
        return id(type(value) if isinstance(value, tuple) else value) in self.describer.opaque

    def call(self, function: Callable[..., object], args: tuple[object, ...], kwargs: Mapping[str, object]) -> object:
        """Calls `function`, and keeps the result if an opaque object has a say in it."""
        if self._opaque_in((function, args, *kwargs.values())):
            return self._record(function, args, kwargs)
        return function(*args, **kwargs)

    def attribute(self, owner: object, name: str) -> object:
        """`owner.name`, or MISSING."""
        is_asked = self.is_opaque(owner) and (id(owner), name) not in self.describer.members
        return self._record(getattr, (owner, name, MISSING), {}) if is_asked else getattr(owner, name, MISSING)

    def escape(self, *values: object) -> None:
        """Notes that `values` are used in a way that cannot be repeated without tracing."""
        self._escaped.update((id(part), part) for part in self._opaque_in(values))

    def enter(self, function: JITCallable) -> None:
        """Follows a jit function that is inlined. It is new only if it comes from an object that has escaped."""
        if self.describer.opaque and id(function) not in self.describer.numbers:
            self._escaped[id(function)] = function
            self._describe(function)

    def _describe(self, value: object) -> str:
        known = len(self.describer.objects)
        text = self.describer.describe(value) + self.describer.describe_functions()
        self._note_aggregates(known)
        return text

    def _note_aggregates(self, first: int) -> None:
        """The front end copies and merges the fields of an aggregate as it does variables, without asking."""
        self.escape(*filter(is_aggregate, self.describer.objects[first:]))

    def _record(
        self, function: Callable[..., object], args: tuple[object, ...], kwargs: Mapping[str, object]
    ) -> object:
        builder = current()
        steps = builder.steps
        result = function(*args, **kwargs)
        try:
            question = [*map(self._encode, (function, args)), {name: self._encode(x) for name, x in kwargs.items()}]
            if builder.steps != steps or any(isinstance(part, base_value) for part in _parts(result)):
                raise _NoStoredForm
        except _NoStoredForm:
            self._escaped[id(function)] = function
            self.escape(args, *kwargs.values())
            return result
        # An unrolled loop asks the same again and again.
        if (text := repr(question)) in self._latest and _is_same(self._latest[text], result):
            return self._latest[text]
        self._latest[text] = result
        self._keep(question, function, args, kwargs, result)
        return result

    def _keep(
        self,
        question: Question,
        function: Callable[..., object],
        args: tuple[object, ...],
        kwargs: Mapping[str, object],
        result: object,
    ) -> None:
        is_new = id(result) not in self.describer.numbers
        self._steps.append(_Step(question, self._describe(result), function, args, kwargs, result, is_new))

    def replay(self, questions: list[Question]) -> bool:
        """Puts the questions of an earlier trace. False if one of them no longer has an answer."""
        try:
            for question in questions:
                function, args = map(self._decode, question[:2])
                kwargs = {name: self._decode(stored) for name, stored in question[2].items()}
                self._keep(question, function, args, kwargs, function(*args, **kwargs))
        except Exception:  # If this kernel still asks it, tracing reports the error at the user's line.
            return False
        return self.is_complete

    def _encode(self, value: Any) -> object:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if hasattr(value, "_fields") and isinstance(value, tuple):
            return ["record", *map(self._encode, (type(value), *value))]
        if type(value) in (tuple, Tuple):
            return [type(value).__name__, *map(self._encode, value)]
        for tag, (kind, fields) in _STRUCTURES.items():
            if type(value) is kind:
                return [tag, *(self._encode(getattr(value, field)) for field in fields)]
        if value is MISSING:
            return ["missing"]
        if is_pure_builtin(value):
            return ["builtin", home_of(value), value.__name__]
        if id(value) in self.describer.numbers:
            return ["object", self.describer.numbers[id(value)]]
        raise _NoStoredForm

    def _decode(self, stored: Any) -> Any:
        if not isinstance(stored, list):
            return stored
        tag, members = stored[0], [self._decode(member) for member in stored[1:]]
        match tag:
            case "record":
                return members[0]._make(members[1:])
            case "tuple" | "Tuple":
                return (tuple if tag == "tuple" else Tuple)(members)
            case "missing":
                return MISSING
            case "builtin" if is_pure_builtin(found := getattr(sys.modules[members[0]], members[1])):
                return found
            case "object":
                return self.describer.objects[members[0]]
        return _STRUCTURES[tag][0](*members)

    def plain_calls(self) -> Iterator[tuple[Callable[..., object], str, str]]:
        """The function, the arguments and the answer of each call that passes and gives no object."""
        for step in self._steps:
            if not any(id(part) in self.describer.numbers for part in _parts((step.operands, step.result))):
                yield step.function, repr(step.question[1:]), step.answer

    def guards(self) -> list[Guard]:
        """Guards under which tracing would learn the same again."""
        guards = [*self.describer.guards, *(guard for step in self._steps for guard in self._guards_of(step))]
        watch = Watch()
        for value in self._escaped.values():
            watch.follow(value)
        return without_repeats(guards + watch.guards)

    def _guards_of(self, step: _Step) -> list[Guard]:
        if not is_pure_builtin(step.function):
            watch = Watch()
            watch.follow((step.function, step.operands))
            if watch.sees_all and not any(map(is_replaceable, _parts((step.function, step.operands, step.result)))):
                return watch.guards
            if not _is_repeatable(step):
                return []
        # Only an operand itself can have a stand-in, and not a member of one.
        members = self._opaque_in([x for x in step.operands if isinstance(x, tuple | constexpr | slice)])
        match = (Match.ALIKE if step.is_new else Match.IDENTICAL) if is_replaceable(step.result) else Match.EQUAL
        repetition = Guard(step.function, step.operands, step.result, match, tuple(step.kwargs))
        return [*map(guard_identity, filter(is_replaceable, members)), repetition]


def _is_repeatable(step: _Step) -> bool:
    """False for a call, such as of a counter, that would have every launch compile. Its first result stands."""

    def answer() -> str:
        return Describer().describe(step.function(*step.args, **step.kwargs))

    try:
        return (again := answer()) == Describer().describe(step.result) or again == answer()
    except Exception:  # It works only while a kernel is traced.
        return False


_STRUCTURES: dict[str, tuple[Any, tuple[str, ...]]] = {
    "constexpr": (constexpr, ("value",)),
    "slice": (slice, ("start", "stop", "step")),
    "dtype": (dtype, ("name",)),
    "pointer": (pointer_type, ("element_ty", "address_space", "const")),
    "block": (block_type, ("element_ty", "shape")),
}

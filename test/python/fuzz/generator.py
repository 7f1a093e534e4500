"""Builds a random kernel from a seed, one statement at a time."""

import re
from random import Random

import numpy as np

from . import oracle
from .indices import Indices
from .oracle import Pointer, Tile, int32
from .orders import Orders
from .products import Products
from .program import HELPERS, INPUT_SIZE, MAX_OUTPUT_SIZE, Program, make_buffer
from .rounding import Fractions


class Builder(Products, Orders, Indices, Fractions):
    """Every kind of step."""


class Returned(Exception):
    """Stands for `return` in a rehearsal."""


class Rehearsal(dict):
    """One program's variables in NumPy, so that a step with no one answer can be dropped as it is made."""

    def __init__(self, pid, builder, buffers, seed):
        super().__init__(pid=Tile(pid, int32))
        self.builder, self.buffers, self.seed = builder, buffers, seed

    def __missing__(self, name):
        if name in self.builder.scalars:
            return Tile(self.builder.scalars[name], int32)
        if name in self.builder.descriptors:
            buffer, *layout = self.builder.descriptors[name]
            return oracle.make_tensor_descriptor(self[buffer], *layout)
        if not name.startswith(("in_", "out_")):
            raise KeyError(name)
        if name not in self.buffers:
            self.buffers[name] = make_buffer(name, INPUT_SIZE if name.startswith("in") else MAX_OUTPUT_SIZE, self.seed)
        return Pointer(self.buffers[name])


def generate(seed, kind=Builder):
    """The program of this seed, and its answer."""
    random = Random(seed)
    while True:
        program = _attempt(seed, kind(random))
        try:
            return program, program.evaluate()
        except oracle.Unspecified:
            continue


def _attempt(seed, builder):
    grid, buffers, statements = builder.grid, {}, []
    rehearsals = [Rehearsal(pid, builder, buffers, seed) for pid in range(grid)]
    scope = {"tl": oracle, "Returned": Returned}
    exec("\n".join(HELPERS.values()), scope)

    def runs_through(code, rehearsal):
        try:
            with np.errstate(all="ignore"):
                exec(code, scope, rehearsal)
        except Returned:
            return False
        return True

    def keep(step):
        variables, output_size, saved = list(builder.variables), builder.output_size, list(map(dict, rehearsals))
        made = step()
        text = "\n".join(line for statement in made for line in statement.lines())
        try:
            code = compile(re.sub(r"\breturn\b", "raise Returned", text), "<step>", "exec")
            running = [rehearsal for rehearsal in rehearsals if runs_through(code, rehearsal)]
            oracle.require(bool(running))
            rehearsals[:] = running
            statements.extend(made)
        except oracle.Unspecified:
            builder.variables, builder.output_size = variables, output_size
            for rehearsal, values in zip(rehearsals, saved, strict=True):
                rehearsal.update(values)

    for step in builder.first_steps():
        keep(step)
    for variable in builder.variables[-6:]:
        keep(lambda variable=variable: builder.store(variable))
    options = builder.launch_options()
    if any("device_assert" in line for statement in statements for line in statement.lines()):
        options |= {"debug": True, "sanitize_overflow": False}
    if not builder.fuses:
        options["enable_fp_fusion"] = False
    return Program(seed, tuple(statements), builder.scalars, builder.descriptors, builder.output_size, grid, options)

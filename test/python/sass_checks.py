"""Finds two kinds of wrong machine code that `ptxas` has been seen to make; `docs/workarounds.md` lists them."""

import re
from typing import NamedTuple

from triton import knobs
from triton.installation import programs
from triton.targets import toolkit


class Instruction(NamedTuple):
    guard: str | None
    opcode: str
    operands: list[str]

    def __str__(self):
        return f"{self.opcode} {', '.join(self.operands)}"


def parse(sass):
    """The instructions in `nvdisasm`'s text, and the place of each label."""
    code, labels = [], {}
    for line in sass.splitlines():
        if found := re.match(r"\s*/\*[0-9a-f]+\*/\s+(@!?U?P\w+\s+)?(\S+)\s*(.*?)\s*;", line):
            code.append(Instruction(found[1], found[2], [text.strip() for text in found[3].split(",") if text]))
        elif label := re.match(r"\s*([.$\w]+):", line):
            labels[label[1]] = len(code)
    assert code, "nvdisasm gave no instruction"
    return code, labels


def _registers(operand, count, bank="R"):
    first = re.fullmatch(rf"{bank}(\d+)(\.\w+)*", operand)
    return frozenset(range(int(first[1]), int(first[1]) + count) if first else ())


def _written(instruction, bank="R"):
    _, opcode, operands = instruction
    if not operands or re.match(r"(U?I|F|D|H)SETP|FCHK|R2P", opcode):
        return frozenset()
    is_wide = re.search(r"\.64|\.WIDE|CS2U?R(?!\.32)|LDSM.*\.2|^D(ADD|MUL|FMA)|2[FI]\.[FSU]64", opcode)
    count = 4 if re.search(r"\.128|LDSM.*\.4", opcode) else 2 if is_wide else 1
    follows_predicate = len(operands) > 1 and re.fullmatch(r"U?P\w", operands[0])
    return _registers(operands[bool(follows_predicate)], count, bank)


def reads_of_unwritten_uniform_registers(code):
    written = frozenset().union(*(_written(instruction, "UR") for instruction in code))
    # A wgmma that takes A from registers leaves the first half of its `gdesc` unused.
    reads = ((text, re.findall(r"(?<!gdesc\[)\bUR(\d+)", text)) for text in map(str, code))
    return [text for text, numbers in reads if set(map(int, numbers)) - written]


def writes_under_a_running_wgmma(code, labels):
    """Follows every path, with the registers of the groups that no WARPGROUP.DEPBAR has waited for."""
    found, seen, pending = set(), set(), [(0, (), frozenset())] * any("GMMA" in each.opcode for each in code)
    while pending:
        if (state := pending.pop()) in seen or state[0] == len(code):
            continue
        seen.add(state)
        at, groups, uncommitted = state
        guard, opcode, operands = code[at]
        if shape := re.match(r"[HIQ]GMMA\.64x(\d+)x\d+\.(\w+)", opcode):
            sums = int(shape[1]) // (4 if shape[2] == "F16" else 2)
            uncommitted |= _registers(operands[0], sums) | _registers(operands[1], 4)
            if operands[-1] == "gsb0":
                groups, uncommitted = (*groups, uncommitted)[-8:], frozenset()
        elif opcode.startswith("WARPGROUP.DEPBAR"):
            groups = groups[-left:] if (left := int(operands[-1], 16)) else ()
        elif (groups or uncommitted) and _written(code[at]) & uncommitted.union(*groups):
            found.add(str(code[at]))
        following = [] if opcode.startswith(("EXIT", "RET", "BPT.TRAP")) and not guard else [at + 1]
        if opcode.startswith("BRA"):
            following = [labels[re.search(r"\.L\w+", operands[-1])[0]], *following * bool(guard or len(operands) > 1)]
        pending += [(place, groups, uncommitted) for place in following]
    return sorted(found)


def faults(sass):
    """A line for each instruction that either check finds."""
    code, labels = parse(sass)
    return [
        *(f"a read of a uniform register that nothing wrote\n{x}" for x in reads_of_unwritten_uniform_registers(code)),
        *(f"a write to a register of a running wgmma\n{x}" for x in writes_under_a_running_wgmma(code, labels)),
    ]


def assemblers():
    """The newest `ptxas` of each major release of CUDA, by its version; or the one in TRITON_PTXAS_PATH."""
    paths = (
        [toolkit.ptxas()] if knobs.nvidia.ptxas_path else sorted(programs.installed("bin/ptxas"), key=programs.release)
    )
    newest = {programs.release(path)[0]: path for path in paths if programs.release(path)}
    return {programs.Tool(path).version: path for path in newest.values()}

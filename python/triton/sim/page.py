"""Writes a profile as one page of HTML that needs no other file and has no script."""

from __future__ import annotations

import linecache
import math
from collections.abc import Iterable, Iterator
from html import escape

from ..targets.architectures import gpu
from .estimates import Estimate, modelled_cards
from .profile import KernelSums, Profile, Tuning

_STYLE = """
:root { color-scheme: light dark; --bar: #e8833a; --faint: #8884 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 75rem; margin: 2rem auto; padding: 0 1rem }
section { border-top: 1px solid var(--faint); margin-top: 2rem }
table { border-collapse: collapse; margin: .5rem 0 }
th, td { padding: .1rem .6rem; text-align: left; vertical-align: top; white-space: nowrap }
th { border-bottom: 1px solid var(--faint) }
.number { text-align: right; font-variant-numeric: tabular-nums }
.code { font: 13px/1.6 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere; width: 100% }
.bar { min-width: 7rem; background: linear-gradient(90deg, var(--bar) var(--share), transparent var(--share)) }
.columns { display: flex; flex-wrap: wrap; gap: 0 3rem }
.wide { overflow-x: auto }
.marked { font-weight: bold }
svg { max-width: 100% } svg text { font-size: 12px; fill: currentColor }
"""
#: Lines of source that lie between two with a share are shown too, up to this many.
_MOST_GAP = 12


def _cell(value: object, kind: str = "") -> str:
    return f'<td class="{kind}">{escape(str(value))}</td>'


def _bar(share: float, text: str) -> str:
    return f'<td class="number bar" style="--share: {min(share, 1):.1%}">{escape(text)}</td>'


def _table(headings: Iterable[str], rows: Iterable[tuple[str, bool]]) -> str:
    head = "".join(f"<th>{escape(heading)}</th>" for heading in headings)
    body = "".join(f'<tr class="{"marked" * is_marked}">{cells}</tr>\n' for cells, is_marked in rows)
    return f'<div class="wide"><table><tr>{head}</tr>\n{body}</table></div>'


def _source(sums: KernelSums) -> Iterator[str]:
    shares = sums.shares()
    for file in dict.fromkeys(file for file, line in sorted(sums.lines) if line):
        numbers = sorted(line for other, line in sums.lines if other == file and line)
        gaps = zip(numbers, [*numbers[1:], math.inf], strict=True)
        shown = [n for line, after in gaps for n in range(line, int(after) if after - line <= _MOST_GAP else line + 1)]
        rows = []
        for line in shown:
            share, reason = shares.get((file, line), (0, ""))
            cells = _cell(line, "number") + (_bar(share, f"{share:.1%}") if share >= 5e-4 else _cell(""))
            text = linecache.getline(file, line).rstrip()
            rows.append((cells + _cell(reason if share >= 5e-4 else "") + _cell(text, "code"), False))
        yield f"<h3>{escape(file)}</h3>" + _table(["Line", "Predicted share", "Mostly", "Source"], rows)


def _roofline(estimate: Estimate) -> str:
    card = modelled_cards()[estimate.gpu]
    rates, uses_tensor_cores = gpu(card.capability).rates, estimate.tensor_operations > 0
    peak = (
        (rates.fp16_on_tensor_cores if uses_tensor_cores else rates.fp32) * card.multiprocessors * card.clock_mhz * 1e6
    )
    operations = estimate.tensor_operations or estimate.other_operations
    if not (operations and estimate.dram_bytes):
        return "<p>It does no floating-point work on data from DRAM.</p>"
    intensity, rate = operations / estimate.dram_bytes, operations / estimate.seconds

    def point(per_byte: float, per_second: float) -> tuple[float, float]:
        x, y = (math.log10(per_byte) + 2) / 6, (math.log10(per_second) - 9) / 7
        return round(60 + 330 * min(max(x, 0), 1), 1), round(200 - 190 * min(max(y, 0), 1), 1)

    bandwidth = card.dram_bytes_per_second
    corners = [point(1e-2, bandwidth / 100), point(peak / bandwidth, peak), point(1e4, peak)]
    ticks = [f'<text x="{point(10**n, 1)[0]}" y="216" text-anchor="middle">{10**n:g}</text>' for n in range(-2, 5)]
    ticks += [
        f'<text x="54" y="{point(1, 10 ** (12 + n))[1] + 4}" text-anchor="end">{10**n:g}</text>' for n in range(-3, 4)
    ]
    x, y = point(intensity, rate)
    summary = f"Predicted {rate / 1e12:.3g} of {peak / 1e12:.0f} TFLOP/s, at {intensity:.3g} for each byte"
    return f"""<svg role="img" aria-label="Roofline" width="420" viewBox="0 0 420 240">
<path d="M60 10V200H390" fill="none" stroke="gray"/>{"".join(ticks)}
<text x="225" y="234" text-anchor="middle">operations for each byte of DRAM</text>
<text transform="translate(12 105) rotate(-90)" text-anchor="middle">TFLOP/s</text>
<polyline points="{" ".join(f"{x},{y}" for x, y in corners)}" fill="none" stroke="currentColor" stroke-width="2"/>
<circle cx="{x}" cy="{y}" r="5" fill="var(--bar)"/></svg>
<p>{summary}.<br>The roof is that of {"fp16 tensor cores" if uses_tensor_cores else "fp32"}.</p>"""


def _occupancy(sums: KernelSums, estimate: Estimate) -> str:
    target, shared = gpu(modelled_cards()[estimate.gpu].capability), sums.first.shared_bytes
    warps = math.ceil(math.prod(sums.first.block) / 32)
    by_threads = target.resident_programs(warps, 1, 0)
    limits = {
        f"{warps} warps": by_threads,
        f"{estimate.registers} registers": target.resident_programs(warps, estimate.registers, 0),
        f"{shared:,} bytes of shared memory": target.resident_programs(warps, 1, shared),
    }
    limit = min(limits, key=limits.__getitem__)
    rows = [(_cell(name) + _cell(count, "number"), name == limit) for name, count in limits.items()]
    occupancy = estimate.resident_programs * warps * 32 / target.threads
    summary = f"Occupancy is {occupancy:.0%}, limited by its {limit}.<br>The grid is {estimate.waves:.2g} waves."
    return _table(["A program has", "So an SM holds"], rows) + f"<p>{summary}</p>"


def _kernel(sums: KernelSums) -> Iterator[str]:
    yield f"<section><h2>{escape(sums.first.name)}</h2><p>{escape(sums.title())}<br>{escape(sums.prediction())}</p>"
    yield from _source(sums)
    if estimate := sums.longest:
        busy = [(_cell(name) + _bar(x, f"{x:.0%}"), name == estimate.limit) for name, x in estimate.usage.items() if x]
        parts = {
            "Roofline": _roofline(estimate),
            "Occupancy": _occupancy(sums, estimate),
            "Resources": _table(["Resource", "Predicted use"], busy),
        }
        yield '<div class="columns">'
        yield from (f"<div><h3>{title}</h3>{content}</div>" for title, content in parts.items())
        yield "</div>"
    yield "</section>"


def _tuning(tuning: Tuning) -> str:
    slowest = max((each.seconds for each in tuning.estimates.values() if each), default=1)
    rows = []
    for config, each in sorted(tuning.estimates.items(), key=lambda item: item[1].seconds if item[1] else math.inf):
        cells = _cell("does not fit, or is not modelled")
        if each:
            cells = _bar(each.seconds / slowest, f"{each.seconds * 1e6:,.1f}") + _cell(each.limit)
            cells += _cell(each.registers, "number") + _cell(each.resident_programs, "number")
        rows.append((_cell(config, "code") + cells, config == tuning.chosen))
    table = _table(["Configuration", "Predicted µs", "Limited by", "Registers", "Programs on an SM"], rows)
    return f"<section><h2>Tuning {escape(tuning.name)}</h2><p>For {escape(tuning.key)}</p>{table}</section>"


def render(profile: Profile, title: str) -> str:
    body = [part for sums in profile.kernels.values() for part in _kernel(sums)] + list(map(_tuning, profile.tunings))
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(title)}</title><style>{_STYLE}</style>
<h1>{escape(title)}</h1>
<p>Every time here is a prediction, and a gap of under 15% is undecided. The model was fitted to matmuls and streaming
reads: no measurement supports what it says of TMA, attention or reductions.</p>
{"".join(body) or "<p>No kernel ran to its end in the simulator.</p>"}</html>
"""

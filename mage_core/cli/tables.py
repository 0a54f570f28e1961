"""Results and plugins, as plain tables."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from mage_core.cli.terminal import printable
from mage_core.config.convert import options_of
from mage_core.evaluation.results import Evaluation, Results
from mage_core.registry import HOOKS, Registry


def table(rows: Sequence[Sequence[str]], left: int) -> str:
    """Aligns the first `left` columns to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            cell.ljust(widths[n]) if n < left else cell.rjust(widths[n])
            for n, cell in enumerate(row)
        )
        for row in rows
    )
    return printable("\n".join(line.rstrip() for line in lines))


def results_tables(evaluations: Mapping[str, Evaluation]) -> str:
    """Shows evaluations of the same config, such as `before` and `after`, by attempt."""
    first = next(iter(evaluations.values()))
    arms: dict[str, Results] = {}
    for name, evaluation in evaluations.items():
        arms[name] = evaluation
        arms |= {f"{name}, {control}": arm for control, arm in evaluation.controls.items()}
    rows = [["", "", *(f"attempt {n + 1}" for n in range(len(first.attempts)))]]
    figures = {name: _figures(arm) for name, arm in arms.items()}
    for title in dict.fromkeys(title for each in figures.values() for title in each):
        having = [name for name in arms if title in figures[name]]
        rows += [["" if n else title, name, *figures[name][title]] for n, name in enumerate(having)]
    text = "\n".join([table(rows, left=2), *_caveats(arms)])
    for suite in first.suites:
        inner = {name: evaluation.suites[suite] for name, evaluation in evaluations.items()}
        text += f"\n\nSuite {printable(suite)}\n{results_tables(inner)}"
    return text


def _figures(arm: Results) -> dict[str, list[str]]:
    def cells(values: Iterable[float | None], form: str) -> list[str]:
        return ["-" if value is None else format(value, form) for value in values]

    figures = {
        "success": cells((a.success for a in arm.attempts), ".1%"),
        "success so far": cells((a.success_so_far for a in arm.attempts), ".1%"),
        "reward": cells((a.reward for a in arm.attempts), "+.2f"),
    }
    for name in arm.attempts[0].measures:
        figures[name] = cells((a.measures.get(name) for a in arm.attempts), ".2f")
    for category, attempts in arm.by_category.items():
        figures[f"so far: {category}"] = cells((a.success_so_far for a in attempts), ".1%")
    return figures


def _caveats(arms: Mapping[str, Results]) -> Iterator[str]:
    if ceiling := next(iter(arms.values())).ceiling:
        yield f"Ceiling: {ceiling['success']:.1%} of these tasks can be won."
    for name, arm in arms.items():
        if arm.invalid:
            yield f"{name}: {arm.invalid:.1%} of turns were invalid."
        if arm.overflowed:
            yield f"{name}: {arm.overflowed} prompts outgrew the context."
        if arm.forgotten:
            yield f"{name}: {arm.forgotten} memory entries were dropped."


def components(registry: Registry) -> list[dict[str, Any]]:
    return [
        {"kind": kind, "name": name, "package": provided.package, **_described(provided.value)}
        for kind in HOOKS
        for name, provided in sorted(registry.provided(kind).items())
    ]


def _described(value: Any) -> dict[str, Any]:
    if not attrs.has(value):
        title = value.read_text("utf-8").partition("\n")[0]
        return {"summary": title.removeprefix("# ") if title.startswith("# ") else ""}
    summary = (inspect.getdoc(value) or "").partition("\n")[0]
    return {"summary": summary, "options": list(options_of(value))}

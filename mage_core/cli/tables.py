"""Results and plugins, as plain text."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from mage_core.cli.terminal import printable
from mage_core.config.convert import options_of
from mage_core.evaluation import tables
from mage_core.evaluation.results import Evaluation
from mage_core.registry import HOOKS, Registry


def aligned(rows: Sequence[Sequence[str]], left: int) -> str:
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


def titled(table: tables.Table) -> str:
    return f"{printable(table.title)}\n{aligned(table.rows, table.labels)}"


def results_text(found: Evaluation, before: Evaluation | None = None) -> str:
    """Figures with their 95% intervals. With `before`, the shorter form that ends a run."""
    return "\n\n".join(filter(None, _paragraphs(found, before)))


def _paragraphs(found: Evaluation, before: Evaluation | None) -> Iterator[str]:
    name = "after" if before else "agent"
    shown = [
        tables.by_attempt(({"before": before} if before else {}) | tables.arms_of(name, found)),
        *([] if before else [tables.by_opponent(found), tables.by_category(found)]),
        tables.gains("Adaptation: the paired gain over each control", found.gain),
    ]
    yield from (titled(table) for table in shown if table.rows[1:])
    yield printable("\n".join(tables.notes(name, found)))
    for suite, inner in found.suites.items():
        yield f"Suite {printable(suite)}"
        yield from _paragraphs(inner, before and before.suites[suite])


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

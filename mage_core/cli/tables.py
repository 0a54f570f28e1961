"""Results, as plain text."""

from collections.abc import Iterator

from mage_core.cli.terminal import aligned, printable
from mage_core.evaluation import tables
from mage_core.evaluation.results import Evaluation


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

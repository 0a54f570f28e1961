"""Results as tables of text, for the terminal and the report."""

from collections.abc import Iterator, Mapping, Sequence

import attrs

from mage_core.evaluation.intervals import Estimate
from mage_core.evaluation.results import AttemptResult, Evaluation, Figures, Gain, Results

TITLES = {
    "success": "success",
    "draws": "draws",
    "success_so_far": "success so far",
    "reward": "reward",
}


@attrs.frozen
class Table:
    title: str
    rows: list[list[str]]
    """The first is the heading."""
    labels: int = 2
    """The number of columns that name a row."""

    def compact(self) -> "Table":
        """Without the columns that are empty throughout."""
        columns = [
            column
            for n, column in enumerate(zip(*self.rows, strict=True))
            if n < self.labels or set(column[1:]) - {"", "-"}
        ]
        return attrs.evolve(self, rows=[list(row) for row in zip(*columns, strict=True)])


def shown(estimate: Estimate, figure: str, difference: bool = False) -> str:
    """Such as `34.1% (29.5, 39.0)`."""
    if estimate.mean is None:
        return "-"
    scale, form, unit = (1, "+z.2f", "") if figure == "reward" else (100, "z.1f", "%")
    form = "+z.1f" if difference and unit else form
    ends = ", ".join(format(scale * end, form) for end in estimate.interval or ())
    return f"{scale * estimate.mean:{form}}{unit}" + (f" ({ends})" if ends else "")


def arms_of(name: str, evaluation: Evaluation) -> dict[str, Results]:
    controls = {f"{name}, {control}": arm for control, arm in evaluation.controls.items()}
    return {name: evaluation} | controls


def by_attempt(arms: Mapping[str, Results]) -> Table:
    def labelled(arm: Results) -> list[AttemptResult]:
        return [*arm.attempts, *([arm.overall] if arm.overall and arm.attempts[1:] else [])]

    attempts = max(len(arm.attempts) for arm in arms.values())
    return _table("By attempt", {name: labelled(arm) for name, arm in arms.items()}, attempts)


def by_opponent(evaluation: Evaluation) -> Table:
    table = _table("By opponent", evaluation.by_opponent, len(evaluation.attempts))
    heading, *rows = table.rows
    rows = [[*row, ceiling(evaluation.ceiling_by_opponent.get(row[0]))] for row in rows]
    return attrs.evolve(table, rows=[[*heading, "ceiling"], *rows]).compact()


def by_category(evaluation: Evaluation) -> Table:
    return _table("By kind of task", evaluation.by_category, len(evaluation.attempts))


def gains(title: str, gain: Mapping[str, Gain]) -> Table:
    rows = [["", "attempt", "success", "reward"]]
    for name, each in gain.items():
        figures = {str(n): attempt for n, attempt in enumerate(each.attempts, 1)}
        if len(figures) > 2:
            figures[f"2-{len(figures)}"] = each.later
        rows += [
            ["" if n else name, label, *differences(figure)]
            for n, (label, figure) in enumerate(figures.items())
        ]
    return Table(title, rows).compact()


def differences(figures: Figures) -> list[str]:
    return [shown(figures.estimate(name), name, difference=True) for name in ("success", "reward")]


def ceiling(best: Mapping[str, float] | None) -> str:
    return ", ".join(shown(Estimate(value, None), name) for name, value in (best or {}).items())


def notes(name: str, evaluation: Evaluation) -> Iterator[str]:
    """What the tables don't show."""
    if evaluation.ceiling:
        blind = evaluation.blind_ceiling
        unknowing = f" Without knowing the opponent: {ceiling(blind)}." if blind else ""
        yield f"Ceiling of one attempt: {ceiling(evaluation.ceiling)}.{unknowing}"
    if evaluation.attempts[-1].played < evaluation.attempts[0].played:
        yield "Later attempts count only those who had not yet succeeded. The gain counts all."
    for label, arm in arms_of(name, evaluation).items():
        if arm.invalid:
            yield f"{label}: {arm.invalid:.1%} of turns were invalid."
        if arm.overflowed:
            yield f"{label}: {arm.overflowed} prompts outgrew the context."
        if arm.forgotten:
            yield f"{label}: {arm.forgotten} memory entries were dropped."
        if arm.failed:
            yield f"{label}: {arm.failed} meta-episodes failed, and are left out."
    if any(evaluation.tokens.values()):
        yield "Tokens: {prompt:,} in prompts, {response:,} in responses.".format(
            **evaluation.tokens
        )


def _table(title: str, series: Mapping[str, Sequence[AttemptResult]], attempts: int) -> Table:
    measures = sorted({name for each in series.values() for a in each for name in a.measures})
    rows = [["", "attempt", "played", *TITLES.values(), *measures]]
    rows += [
        [
            "" if n else name,
            str(n + 1) if n < attempts else "all",
            str(attempt.played),
            *(shown(attempt.estimate(figure), figure) for figure in TITLES),
            *(f"{attempt.measures[m]:.2f}" if m in attempt.measures else "-" for m in measures),
        ]
        for name, each in series.items()
        for n, attempt in enumerate(each)
    ]
    return Table(title, rows).compact()

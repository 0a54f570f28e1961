"""The charts and tables of a report."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mage_core.evaluation import tables
from mage_core.evaluation.results import Evaluation, Figures, Gain, Results
from mage_core.evaluation.tables import TITLES, Table
from mage_core.report.charts import Chart, Line, Point, chart
from mage_core.report.subjects import Subject
from mage_core.trajectory import MetaEpisode

HEALTH = {
    "entropy": "Entropy",
    "loss": "Loss",
    "gradient_norm": "Gradient norm",
    "invalid": "Invalid turns",
    "seconds": "Seconds a step",
}
MEASURED = ("success", "reward")


def summary(subjects: Sequence[Subject]) -> Table:
    heading = ["", "suite", "method", "success so far", "last reward"]
    rows = [[*heading, "gain in success", "gain in reward"]]
    for subject in subjects:
        for suite, found in subject.suites.items():
            last, gain = found.attempts[-1], found.gain.get("no_memory")
            rows.append(
                [
                    subject.name,
                    suite,
                    str(subject.config.get("method")),
                    *(tables.shown(last.estimate(n), n) for n in ("success_so_far", "reward")),
                    *(tables.differences(gain.later) if gain else ["-", "-"]),
                ]
            )
    return Table("Summary", rows, labels=1).compact()


def learning_curves(subject: Subject) -> Iterator[Chart | None]:
    metrics, evaluations = subject.metrics, subject.evaluations
    if not metrics:
        return
    for name in MEASURED:
        key, share = f"{name}_by_attempt", name == "success"
        lines = [
            Line(f"attempt {n + 1}", [Point(line["step"], line[key][n]) for line in metrics])
            for n in range(len(metrics[0][key]))
        ]
        yield chart(f"Training {name}", "step", lines, share)
        arms = defaultdict(list)
        for step, found in evaluations.items():
            for arm, results in _arms(found).items():
                arms[arm].append(_point(step, results.attempts[-1], name))
        lines = [Line(arm, points) for arm, points in arms.items()]
        yield chart(f"Evaluated {name}, last attempt", "step", lines, share)
    for key, title in HEALTH.items():
        yield chart(title, "step", [_curve("", metrics, key)], share=key == "invalid")


def attempt_charts(arms: Mapping[str, Results], best: Evaluation | None) -> Iterator[Chart | None]:
    limits = {"ceiling": best.ceiling, "blind ceiling": best.blind_ceiling} if best else {}
    ends = (1, max(2, *(len(results.attempts) for results in arms.values())))
    for name in ("success", "reward", "success_so_far"):
        lines = [
            Line(arm, [_point(n, each, name) for n, each in enumerate(results.attempts, 1)])
            for arm, results in arms.items()
        ]
        lines += [
            Line(title, [Point(x, limit[name]) for x in ends], limit=True)
            for title, limit in limits.items()
            if limit and name in limit
        ]
        yield chart(TITLES[name].capitalize(), "attempt", lines, share=name != "reward")


def results_of(subject: Subject) -> Iterator[dict[str, Any]]:
    """A section for each suite."""
    first = subject.evaluations.get(0) if subject.metrics else None
    when = f" at step {max(subject.evaluations)}" if first else ""
    for suite, found in subject.suites.items():
        before = {"before training": first.suites.get(suite, first)} if first else {}
        arms = _arms(found) | before
        yield {
            "title": (f"Suite {suite}" if suite else "Results") + when,
            "charts": list(attempt_charts(arms, found)),
            "tables": [
                tables.gains("Adaptation: the paired gain over each control", found.gain),
                tables.by_attempt(arms),
                tables.by_opponent(found),
                tables.by_category(found),
            ],
            "notes": list(tables.notes("agent", found)),
        }


def side_by_side(subjects: Sequence[Subject]) -> Iterator[dict[str, Any]]:
    """Each subject is paired with the first one that played any of the same tasks."""
    curves = [_curve(subject.name, subject.metrics, "reward") for subject in subjects]
    for suite in dict.fromkeys(suite for subject in subjects for suite in subject.suites):
        having = [subject for subject in subjects if suite in subject.suites]
        gains, unpaired = {}, []
        for n, subject in enumerate(having[1:], 1):
            matches = ((other, _pairs(subject, other, suite)) for other in having[:n])
            other, pairs = next((match for match in matches if match[1]), (subject, []))
            if not pairs:
                unpaired.append(f"{subject.name} shares no task with one above, so is not paired.")
                continue
            attempts = min(len(episode.outcomes) for pair in pairs for episode in pair)
            gains[f"{subject.name} - {other.name}, {len(pairs)} tasks"] = Gain.of(pairs, attempts)
        arms = {subject.name: subject.suites[suite] for subject in having}
        alike = all(each.ceiling == having[0].suites[suite].ceiling for each in arms.values())
        charts = attempt_charts(arms, having[0].suites[suite] if alike else None)
        yield {
            "title": f"Suite {suite}" if suite else "Results",
            "charts": [*charts, *([] if suite else [chart("Training reward", "step", curves)])],
            "tables": [tables.gains("Paired differences", gains), tables.by_attempt(arms)],
            "notes": unpaired,
        }


def _pairs(one: Subject, other: Subject, suite: str) -> list[tuple[MetaEpisode, MetaEpisode]]:
    if _setting(one, suite) != _setting(other, suite):
        return []
    waiting: dict[object, deque[MetaEpisode]] = defaultdict(deque)
    for episode in other.played[suite]:
        waiting[_dealt(episode)].append(episode)
    whole = (episode for episode in one.played[suite] if not episode.failure)
    return [(e, waiting[_dealt(e)].popleft()) for e in whole if waiting[_dealt(e)]]


def _setting(subject: Subject, suite: str) -> object:
    """A task's name means the same only in the same environment and split."""
    options = subject.config["eval"]
    return subject.config["environment"], options["split"], options["suites"].get(suite)


def _dealt(episode: MetaEpisode) -> object:
    return episode.opponent, *(outcome.task for outcome in episode.outcomes[:1])


def _arms(found: Evaluation) -> dict[str, Results]:
    return {"agent": found} | found.controls


def _point(x: float, figures: Figures, name: str) -> Point:
    return Point(x, getattr(figures, name), figures.intervals.get(name))


def _curve(name: str, metrics: Sequence[Mapping[str, Any]], key: str) -> Line:
    return Line(name, [Point(line["step"], line[key]) for line in metrics if key in line])

"""Evaluates a config's model, or a run's."""

from pathlib import Path

import attrs

from mage_core.config.layers import Overrides, Source
from mage_core.evaluation.evaluator import Evaluator
from mage_core.evaluation.results import Evaluation
from mage_core.folders.evaluation import EvaluationFolder
from mage_core.folders.sources import open_source
from mage_core.progress import Progress, silent
from mage_core.report.page import write_report
from mage_core.rollout.engines import EnginePool


def evaluate(
    source: Source,
    overrides: Overrides = (),
    *,
    out: str | Path | None = None,
    trust: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Evaluates a config or a run folder, whose own code runs only with `trust`.

    `out` gets the results, the meta-episodes and a report. An evaluation that was interrupted
    there goes on from where it stopped.
    """
    resolved = open_source(source, overrides, trust)
    evaluator = Evaluator(resolved, EnginePool.frozen(resolved.config))
    if out is None:
        return evaluator.evaluate(progress)
    folder = EvaluationFolder(Path(out))
    with folder.opened(resolved):
        if not folder.results.exists():
            folder.finish(
                attrs.asdict(evaluator.evaluate(progress, folder.transcripts, folder.journal))
            )
        write_report([folder.path], folder.report)
        return Evaluation.from_data(folder.read_results())

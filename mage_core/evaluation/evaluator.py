"""Plays a config's suites, each beside its controls."""

import bisect
import contextlib
import copy
import itertools
from collections.abc import Callable, Generator, Sequence
from pathlib import Path

import attrs

from mage_core.config.layers import Resolved
from mage_core.config.schema import Config, Control
from mage_core.evaluation.ceilings import ceilings
from mage_core.evaluation.journal import Journal
from mage_core.evaluation.results import Evaluation, Gain, Results
from mage_core.folders.evaluation import Transcripts, arm_name
from mage_core.progress import Progress, silent
from mage_core.protocols import EngineSource, Stateful
from mage_core.rollout.collect import Rollouts
from mage_core.rollout.engines import EnginePool
from mage_core.rollout.population import Weighted
from mage_core.rollout.table import Assignment
from mage_core.seeds import Seeds
from mage_core.team import Team
from mage_core.trajectory import Entry, MetaEpisode


class Evaluator:
    """Plays the same tasks with the same seeds whenever it is asked."""

    def __init__(self, resolved: Resolved, engines: EnginePool) -> None:
        self._engines = engines
        self._team = engines.model.team
        self._journal = Journal(engines)
        configs = {"": resolved.config} | resolved.suites
        self._suites = [
            _Suite(name, each, self._journal, self._team) for name, each in configs.items()
        ]

    def evaluate(
        self,
        progress: Progress = silent,
        transcripts: Transcripts | None = None,
        journal: Path | None = None,
    ) -> Evaluation:
        """Plays only what `transcripts` lacks, and asks only what the `journal` file lacks."""
        total, done = sum(suite.size for suite in self._suites), itertools.count(1)

        def count() -> None:
            progress("eval", min(total, next(done) * self._team.size), total)

        with self._journal.opened(journal):
            found = {suite.name: suite.evaluate(transcripts, count) for suite in self._suites}
            counts = self._team.gather(self._journal.tokens())
        tokens = {kind: sum(each[kind] for each in counts) for kind in counts[0]}
        # Prefixes left in a cache would change the next training step's batches and numerics.
        self._engines.release()
        return attrs.evolve(found.pop(""), suites=found, tokens=tokens)


class _Suite:
    def __init__(self, name: str, config: Config, engines: EngineSource, team: Team) -> None:
        self.name = name
        self._team = team
        self._config = config
        options = config.eval
        self._controls = [c for c in options.controls if c == "no_memory" or options.tasks > 1]
        self.size = options.tasks * (1 + len(self._controls))
        if self._controls:
            # Stopping at a success would compare different survivors.
            config = attrs.evolve(
                config, episodes=attrs.evolve(config.episodes, stop_on_success=False)
            )
        if isinstance(config.sampler, Stateful):
            # A sampler that follows the learner would change the test as it goes.
            config = attrs.evolve(config, sampler=Weighted())
        self._rollouts = Rollouts(
            config, engines, options.split, options.attempts, options.sampling, team
        )
        self._ceilings = ceilings(config)

    def evaluate(self, transcripts: Transcripts | None, count: Callable[[], None]) -> Evaluation:
        config, attempts = self._config, self._config.eval.attempts
        assignments = self._rollouts.assign(Seeds((config.seed, "eval")), config.eval.tasks)
        own = self._play(arm_name(self.name), assignments, transcripts, count)
        controls = {}
        for control in self._controls:
            given = zip(assignments, _memories(control, own, attempts), strict=True)
            controlled = [attrs.evolve(each, memories=memories) for each, memories in given]
            controls[control] = self._play(
                arm_name(self.name, control), controlled, transcripts, count
            )
        results = attrs.asdict(Results.of(self._as_configured(own), attempts), recurse=False)
        return Evaluation(
            **results | self._ceilings,
            controls={
                control: Results.of(self._as_configured(played), attempts)
                for control, played in controls.items()
            },
            gain={
                control: Gain.of([*zip(own, played, strict=True)], attempts)
                for control, played in controls.items()
            },
        )

    def _play(
        self,
        arm: str,
        assignments: list[Assignment],
        transcripts: Transcripts | None,
        count: Callable[[], None],
    ) -> list[MetaEpisode]:
        played = {e.group: e for e in transcripts.read(arm) if not e.failure} if transcripts else {}
        for _ in played:
            count()
        with contextlib.ExitStack() as stack:
            save = stack.enter_context(transcripts.adding(arm)) if transcripts else None

            def finish(episode: MetaEpisode) -> None:
                if save:
                    save(episode)
                count()

            for wave in stack.enter_context(contextlib.closing(self._waves(assignments, played))):
                missing = [each for each in wave if each.group not in played]
                share = self._rollouts.collect(missing, finish, len(assignments))
                played |= {episode.group: episode for episode in self._team.joined(share)}
        episodes = [played[each.group] for each in assignments]
        self._rollouts.review(episodes)
        if transcripts:
            transcripts.write(arm, episodes)
        return episodes

    def _waves(
        self, assignments: list[Assignment], played: dict[str, MetaEpisode]
    ) -> Generator[list[Assignment], None, None]:
        """An archive absorbs each wave before the next, and keeps nothing of the test tasks."""
        archive = self._rollouts.stage.archive
        if archive is None or assignments[0].memories:
            yield assignments
            return
        before, size = copy.deepcopy(archive.state_dict()), self._config.eval.wave
        try:
            for wave in (assignments[n : n + size] for n in range(0, len(assignments), size)):
                yield wave
                archive.absorb(self._as_configured([played[each.group] for each in wave]))
        finally:
            archive.load_state_dict(before)

    def _as_configured(self, episodes: list[MetaEpisode]) -> list[MetaEpisode]:
        if self._config.episodes.stop_on_success:
            return [episode.until_success() for episode in episodes]
        return episodes


def _memories(
    control: Control, own: Sequence[MetaEpisode], attempts: int
) -> list[tuple[tuple[Entry, ...], ...]]:
    """For each meta-episode no memory, or that of the next whole one. Their order is random."""
    if control == "no_memory":
        return [((),) * attempts] * len(own)
    whole = [n for n, episode in enumerate(own) if not episode.failure]
    donors = (own[whole[bisect.bisect(whole, n) % len(whole)]] for n in range(len(own)))
    return [tuple(outcome.memory for outcome in donor.outcomes) for donor in donors]

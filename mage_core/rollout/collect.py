"""Deals out tasks and opponents, and plays the meta-episodes side by side."""

import functools
from collections.abc import Callable, Sequence

import attrs

from mage_core.cohort import run_together
from mage_core.config.schema import Config, Member
from mage_core.errors import TrainingError, UserError
from mage_core.generation import Sampling
from mage_core.logs import log
from mage_core.protocols import Contest, EngineSource, Environment, resolved
from mage_core.rollout.engines import Random
from mage_core.rollout.episode import play
from mage_core.rollout.guard import BrokenGameError
from mage_core.rollout.host import Host
from mage_core.rollout.mind import Stage
from mage_core.rollout.prompts import prompts_for
from mage_core.rollout.table import Assignment
from mage_core.seeds import Seeds
from mage_core.team import Team
from mage_core.trajectory import MetaEpisode

REHEARSALS = 5


class Rollouts:
    """Plays a split of the environment, or a list of its tasks. Making one loads no model."""

    def __init__(
        self,
        config: Config,
        engines: EngineSource,
        tasks: str | list[str],
        attempts: int,
        sampling: Sampling,
        team: Team = Team(),  # noqa: B008
    ) -> None:
        environment = _playable(config)
        prompts = prompts_for(config.prompts, config.rollout, environment.rules)
        self.stage = Stage(config, environment, prompts, engines, sampling)
        self._attempts = attempts
        self._team = team
        self._tasks = _tasks_of(environment, tasks) if isinstance(tasks, str) else tasks
        self._host = Host(config)
        for member in config.population:
            self._rehearse(member)

    def assign(
        self,
        seeds: Seeds,
        groups: int,
        size: int = 1,
        mix_opponents: bool = False,
        population: Sequence[Member] | None = None,
    ) -> list[Assignment]:
        config = self.stage.config
        fresh = config.episodes.retry == "fresh"
        tasks = [self._draw_tasks(seeds, groups, n if fresh else 0) for n in range(self._attempts)]
        count = groups * size if mix_opponents else groups
        opponents = self._draw_opponents(seeds, count, population or config.population)
        return [
            Assignment(
                group=f"{seeds.path[-1]}-{group}",
                tasks=tuple(drawn[group] for drawn in tasks),
                fresh=fresh,
                opponent=opponents[group * size + member if mix_opponents else group],
                shared=seeds.at(group),
                own=seeds.at(group, "member", member),
            )
            for group in range(groups)
            for member in range(size)
        ]

    def collect(
        self,
        assignments: Sequence[Assignment],
        on_done: Callable[[MetaEpisode], None] = lambda episode: None,
        out_of: int | None = None,
    ) -> list[MetaEpisode]:
        """Plays this rank's share of a rollout, or of a part of one with `out_of` in all."""
        team, total, failures = self._team, len(assignments), []

        async def played(assignment: Assignment) -> MetaEpisode:
            try:
                table = self._host.table(assignment, self.stage.engines)
                episode = await play(self.stage, assignment, table)
            except BrokenGameError as error:
                failures.append(error)
                # There is no use in waiting for the rest, which may each hang.
                self._tolerate(len(failures), out_of or total, failures[0])
                label = assignment.opponent.label if assignment.opponent else None
                episode = MetaEpisode(
                    group=assignment.group, opponent=label, turns=(), failure=str(error)
                )
            on_done(episode)
            return episode

        share = assignments[total * team.rank // team.size : total * (team.rank + 1) // team.size]
        with self._host.open():
            return run_together([functools.partial(played, each) for each in share])

    def review(self, episodes: Sequence[MetaEpisode]) -> None:
        """Warns of the failures in a whole rollout, and raises if they are too many."""
        if failures := [episode.failure for episode in episodes if episode.failure]:
            self._tolerate(len(failures), len(episodes), BrokenGameError(failures[0]))
            count = f"{len(failures)} of {len(episodes)}"
            log.warning(f"{count} meta-episodes failed, and are left out. The first: {failures[0]}")

    def _tolerate(self, failed: int, total: int, first: BrokenGameError) -> None:
        if failed > self.stage.config.rollout.max_failures * total:
            kind = UserError if isinstance(first.__cause__, UserError) else TrainingError
            raise kind(
                f"{failed} of {total} meta-episodes failed, which is more than "
                f"rollout.max_failures allows. The first: {first}"
            ) from first

    def _draw_tasks(self, seeds: Seeds, count: int, attempt: int) -> list[str]:
        """Repeats a task only when there are too few."""
        total = len(self._tasks)
        order = seeds.rng("task", attempt).sample(range(total), min(count, total))
        return [str(self._tasks[order[n % len(order)]]) for n in range(count)]

    def _draw_opponents(
        self, seeds: Seeds, count: int, population: Sequence[Member]
    ) -> Sequence[Member | None]:
        if not population:
            return [None] * count
        members = {member.label: member for member in population}
        weights = {label: member.weight for label, member in members.items()}
        labels = self.stage.config.sampler.draw(weights, count, seeds.rng("population"))
        return [members[label] for label in labels]

    def _rehearse(self, member: Member) -> None:
        """Plays at random against an opponent, to find a mismatch before a model is loaded."""
        stage = attrs.evolve(self.stage, engines=lambda engine=None, model=None: Random())

        async def rehearsal(seeds: Seeds) -> None:
            tasks = tuple(self._draw_tasks(seeds, self._attempts, 0))
            assignment = Assignment("", tasks, False, member, seeds, seeds, ((),) * len(tasks))
            await self._host.interview(assignment)
            await play(stage, assignment, self._host.table(assignment, stage.engines))

        failures = []
        # An opponent that fails only now and then is no mismatch.
        for number in range(REHEARSALS):
            try:
                with self._host.open():
                    run_together([functools.partial(rehearsal, Seeds(("rehearsal", number)))])
                return
            except BrokenGameError as error:
                failures.append(error)
        game = type(stage.environment).__name__
        raise UserError(f"can't play {game} against {member.label}: {failures[0]}") from failures[0]


def _playable(config: Config) -> Environment:
    """The config's environment, once it is clear that the population fits it."""
    if config.environment is None:
        raise UserError("the config names no environment. `mage plugins` lists them.")
    if not isinstance(config.environment, Contest):
        if config.population:
            raise UserError("this environment is played alone, so set `population: []`")
    elif not any(member.weight for member in config.population):
        raise UserError("this game needs an opponent with a weight, as in `population: [random]`")
    return config.environment


def _tasks_of(environment: Environment, split: str) -> Sequence[str | int]:
    (tasks,) = run_together([functools.partial(_listed, environment, split)])
    if not tasks:
        raise UserError(f"the environment has no tasks in the split {split!r}")
    return tasks


async def _listed(environment: Environment, split: str) -> Sequence[str | int]:
    return await resolved(environment.tasks(split))

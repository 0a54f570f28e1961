"""One meta-episode, as a coroutine: play, reflect, play again."""

import attrs

from mage_core.game import Observation
from mage_core.rollout.guard import GuardedTable
from mage_core.rollout.mind import Mind, Stage
from mage_core.rollout.table import Assignment
from mage_core.trajectory import MetaEpisode, Outcome, Turn


async def play(stage: Stage, assignment: Assignment, table: GuardedTable) -> MetaEpisode:
    mind, outcomes, given = Mind(stage, assignment.own), [], assignment.memories
    for mind.attempt, task in enumerate(assignment.tasks):
        first = await table.start(mind.attempt)
        await mind.begin(first, given[mind.attempt] if given else None)
        last = await _attempt(mind, table, first)
        reward = sum(turn.reward for turn in mind.turns if turn.attempt == mind.attempt)
        outcome = outcome_of(task, mind, last, reward, assignment.opponent is not None)
        stopped = bool(last.success) and stage.config.episodes.stop_on_success
        final = stopped or mind.attempt + 1 == len(assignment.tasks)
        if not given and (stage.archive or not final):
            learned = await mind.reflect(last, reward, final)
            outcome = attrs.evolve(outcome, learned=learned) if stage.archive else outcome
        outcomes.append(outcome)
        if final:
            break
    return MetaEpisode(
        group=assignment.group,
        opponent=assignment.opponent.label if assignment.opponent else None,
        turns=tuple(mind.turns),
        outcomes=tuple(outcomes),
        forgotten=mind.forgotten,
    )


def outcome_of(task: str, mind: Mind, last: Observation, reward: float, contest: bool) -> Outcome:
    draw = last.draw
    if draw is None and contest and last.success is not None:
        draw = not last.success and reward == 0
    return Outcome(
        task,
        reward,
        last.success,
        last.shown,
        last.category,
        last.winnable,
        dict(last.measures),
        draw,
        mind.memory,
    )


async def _attempt(mind: Mind, table: GuardedTable, seen: Observation) -> Observation:
    """Plays to the end, and returns the last observation."""
    unclaimed = seen.reward
    if seen.done:
        # The game ended before the agent's first move, and its reward still needs a turn.
        mind.turns.append(Turn(attempt=mind.attempt, kind="play", reward=unclaimed))
    while not seen.done:
        response, action = await mind.act(seen)
        after = await (table.give_up("context") if response.overflow else table.step(action))
        invalid = not response.overflow and (after.invalid or not action)
        mind.turns.append(
            Turn(
                attempt=mind.attempt,
                kind="play",
                anchor=seen.anchor,
                reward=unclaimed + after.reward,
                penalty=mind.penalty(response, invalid),
                observation=seen.shown,
                answer=action,
                invalid=invalid,
                response=response,
            )
        )
        seen, unclaimed = after, 0.0
    return seen

import json

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mage_core


def test_each_step_and_evaluation_is_shown_once_across_a_resume(short, tmp_path):
    options = [*short, "trackers=[tensorboard]"]
    mage_core.train("quickstart", options, out=tmp_path)
    (tmp_path / "checkpoints/step-000004").rename(tmp_path / "lost")
    mage_core.train("quickstart", options, out=tmp_path, resume=True)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    losses = [json.loads(x)["loss"] for x in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert [event.value for event in events.Scalars("train/loss")] == pytest.approx(losses)
    assert [event.step for event in events.Scalars("eval/gain/no_memory/later/reward")] == [0, 3, 4]

"""Two processes must train as one does."""

import pytest
import torch
from safetensors.torch import load_file

import mage_core

pytestmark = pytest.mark.slow

# With one turn in each minibatch, a rank has nothing to train on. With one meta-episode, it also
# has nothing to play.
CASES = {
    "uneven": ["optimizer={minibatch: 40, pack_tokens: 150, kl: 0.1}"],
    "idle": ["optimizer={name: ppo, minibatch: 1}", "train={groups: 1, group_size: 1}"],
    "lora": ["model.lora={rank: 3}", "optimizer.kl=0.1", "engine.device=cpu", "train.overlap=true"],
}


def moments(run, step):
    state = torch.load(run / f"checkpoints/step-{step:06}/optimizer.pt")["state"]
    return torch.cat([each["exp_avg"].flatten() for each in state.values()])


@pytest.mark.parametrize("fsdp", [False, True], ids=["ddp", "fsdp2"])
@pytest.mark.parametrize("case", CASES)
def test_two_processes_give_one_processs_update_and_resume_on_another_number(
    launch, short, lines, tmp_path, case, fsdp
):
    """One process does steps 1 and 4, and two do the steps between."""
    options = [*short, "train={checkpoint_every: 1, keep_checkpoints: 4}", *CASES[case]]
    options += ["optimizer={schedule: constant, learning_rate: 1e-4}"]
    one, mixed = tmp_path / "one", tmp_path / "mixed"
    for steps in (1, 3, 4):
        stretch = [*options, f"train.steps={steps}"]
        mage_core.train("kuhn", stretch, out=one, resume=True)
        if steps == 3:
            done = launch("train", "kuhn", *stretch, "--out", mixed, "--resume", fsdp=fsdp)
            assert (done.out.count("The run is in"), done.err.count("step 3/3")) == (1, 1)
        else:
            mage_core.train("kuhn", stretch, out=mixed, resume=True)

    for step in (2, 3, 4):
        expected = moments(one, step)
        assert (moments(mixed, step) - expected).norm() < 1e-4 * expected.norm()
    ours, theirs = (load_file(run / "model/model.safetensors") for run in (one, mixed))
    start = load_file(one / "checkpoints/step-000001/model/model.safetensors")
    torch.testing.assert_close(theirs, ours, atol=1e-5, rtol=0)
    assert max((ours[name] - start[name]).abs().max() for name in ours) > 3e-5
    for a, b in zip(*(lines(run / "metrics.jsonl") for run in (one, mixed)), strict=True):
        for key in ("loss", "gradient_norm", "kl", "reward", "turns"):
            assert b[key] == pytest.approx(a[key], rel=1e-4, abs=1e-5)
    assert lines(mixed / "evaluations.jsonl") == lines(one / "evaluations.jsonl")

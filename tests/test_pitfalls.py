"""Faults that users of other trainers have met. `nox -s pitfalls` puts each of them back."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import transformers

import mage_core

ROOT = Path(__file__).parents[1]
TEXT = "rollout={actions: text, max_response_tokens: 6, temperature: 0.7}"
# What must hold, with the file, the text that goes, the fault that takes its place, and the test.
FAULTS = {
    "the sampled ids are trained on": (
        "mage_core/policy/draft.py",
        "sampled = tuple(self.tokens[len(self._prompt) :])",
        "sampled = self._codec._encode(text)[: len(self._logprobs)]",
        "test_training_sees_the_very_tokens",
    ),
    "each turn keeps its own prompt": (
        "mage_core/rollout/episode.py",
        "        after = await",
        "        if mind.turns:\n"
        "            was = mind.turns[-1].response\n"
        "            whole = was.prompt_ids + was.response_ids\n"
        "            response = attrs.evolve(response, prompt_ids=whole)\n"
        "        after = await",
        "test_training_sees_the_very_tokens",
    ),
    "credit crosses attempts": (
        "mage_core/credit/shapers.py",
        "attempt_discount if ends_attempt",
        "0.0 if ends_attempt",
        "test_credit_across_attempts_teaches",
    ),
    "every end token ends": (
        "mage_core/policy/codec.py",
        "for token in named if",
        "for token in named[:1] if",
        "test_any_of_several_end_tokens",
    ),
    "one temperature": (
        "mage_core/training/trainer.py",
        "temperature=config.rollout.temperature,",
        "temperature=1.0,",
        "test_training_sees_the_very_tokens",
    ),
    "one mask": (
        "mage_core/policy/scoring.py",
        "mask = response.masks[place] if response.masks else None",
        "mask = None",
        "test_a_run_folder_holds",
    ),
    "no top-k in training": (
        "mage_core/training/trainer.py",
        "Sampling(config.rollout.temperature)",
        "Sampling(config.rollout.temperature, 0.8, 20)",
        "test_training_samples_the_whole",
    ),
    "caches are emptied": (
        "mage_core/policy/engine.py",
        "self._cache = self._copy = None",
        "self._copy = None",
        "test_each_prefix_is_computed_once",
    ),
    "the gap is corrected for": (
        "mage_plugin_grpo/learner.py",
        "importance * surrogate",
        "surrogate",
        "test_an_inexact_engine",
    ),
    "a large gap stops the run": (
        "mage_plugin_grpo/learner.py",
        "if first and",
        "if False and",
        "test_a_wrong_number_stops",
    ),
    "weights are fp32": (
        "mage_core/policy/loading.py",
        "model.to(device)",
        "model.to(device, dtype)",
        "test_frozen_parts_stay",
    ),
    "an idle rank doesn't hang": (
        "mage_plugin_grpo/minibatches.py",
        "Minibatch(own, fillers,",
        "Minibatch(own, [],",
        "test_two_processes and idle and fsdp2",
    ),
    "one denominator": (
        "mage_plugin_grpo/learner.py",
        "values.sum() / cut.tokens",
        "values.sum() / len(values)",
        "test_the_gradient_is_the_mean",
    ),
    "the optimizer is resumed": (
        "mage_core/training/trainer.py",
        "self._learner.load_state_dict(saved)",
        "pass",
        "test_a_resumed_run_equals",
    ),
    "the population is resumed": (
        "mage_core/training/trainer.py",
        'part.load_state_dict(state["parts"][name])',
        "pass",
        "test_a_resumed_run_equals",
    ),
    "a prompt is never cut": (
        "mage_core/policy/draft.py",
        "codec.prompt(request)",
        "codec.prompt(request)[-request.max_prompt_tokens :]",
        "test_a_long_prompt_overflows",
    ),
    "equal rewards give 0": (
        "mage_core/credit/normalizers.py",
        "if math.isclose(min(values), max(values), rel_tol=1e-12, abs_tol=1e-12):",
        "if len(values) == 1:",
        "test_credit and equal",
    ),
    "members differ": (
        "mage_core/rollout/collect.py",
        '"member", member)',
        '"member", 0)',
        "test_a_group_shares_its_deals",
    ),
    "ALFWorld's prompts name no verb of one grammar": (
        "mage_plugin_alfworld/environment.py",
        "rules = ",
        'rules = "Use: put X in/on Y. " + ',
        "test_the_rules_name_no_verb",
    ),
    "ALFWorld's memory is flat": (
        "mage_plugin_alfworld/household.py",
        "        _planner.load_sas(self._program)\n",
        "        fast_downward.load_lib().load_sas(self._program)\n"
        "        _planner.load_sas(self._program)\n",
        "test_memory_is_flat_over_thousands",
    ),
}


def turns_of(run):
    lines = (run / "trajectories/step-000001.jsonl").read_text().splitlines()
    return [turn for line in lines for turn in json.loads(line)["turns"]]


def test_training_sees_the_very_tokens_that_were_sampled(make_model, short, lines, tmp_path):
    """`ab` has two spellings, and the template drops thinking from what it is given."""
    chat = "{{ messages[0].content.split('</think>')[-1] }}<think>"
    model = make_model(words=[a + b for a in "abcdefgh" for b in "abcdefgh"], chat=chat)
    mage_core.train(
        "quickstart", [*short, f"model.path={model}", TEXT, "train.steps=1"], out=tmp_path
    )
    tokenizer, turns = transformers.AutoTokenizer.from_pretrained(model), turns_of(tmp_path)
    sampled = [turn["response_ids"] for turn in turns]
    assert any(tokenizer.encode(tokenizer.decode(ids)) != ids for ids in sampled)
    assert all(tokenizer.decode(turn["prompt_ids"]).endswith("<think>") for turn in turns)
    assert lines(tmp_path / "metrics.jsonl")[0]["logprob_gap"] < 1e-5


def test_training_samples_the_whole_distribution(make_model, short, tmp_path):
    model = make_model()
    transformers.GenerationConfig(do_sample=True, top_k=2, top_p=0.1).save_pretrained(model)
    options = ["rollout={actions: text, max_response_tokens: 1}", "episodes.attempts=1"]
    options += ["train={steps: 1, groups: 1, group_size: 300}", "environment.max_turns=1"]
    mage_core.train("quickstart", [*short, f"model.path={model}", *options], out=tmp_path)
    assert len({turn["response_ids"][0] for turn in turns_of(tmp_path)}) > 80


@pytest.fixture
def sources():
    return {path.name: path for path in (ROOT / "mage_core", *ROOT.glob("plugins/*/mage_plugin_*"))}


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_still_has_its_place(sources, name):
    package, _, file = FAULTS[name][0].partition("/")
    assert (sources[package] / file).read_text().count(FAULTS[name][1]) == 1


@pytest.mark.mutation
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_that_is_put_back_fails_its_test(sources, tmp_path, name):
    file, sound, faulty, test = FAULTS[name]
    package = file.partition("/")[0]
    shutil.copytree(sources[package], tmp_path / package)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(sound, faulty))
    command = [
        sys.executable,
        "-P",
        "-m",
        "pytest",
        ROOT,
        "-n0",
        "-x",
        "-m",
        "not mutation",
        "-k",
        test,
    ]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "1 failed" in done.stdout, done.stdout

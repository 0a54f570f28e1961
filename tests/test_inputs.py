"""Files as people save them, files that are too much, and any text at all."""

import contextlib
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mage_core import Request, Response, UserError, jsonl, load_config, tagged
from mage_core.ablation.grid import grid
from mage_core.cli.terminal import printable
from mage_core.config import files
from mage_core.config.layers import resolve
from mage_plugin_openai.wording import answer_in
from mage_plugin_sokoban.levels import read_levels

CLEAN = """# Café
extends: kuhn
optimizer: {learning_rate: 0.000001}
prompts:
  play: |
    {{ rules }} ñ
    >
"""
ODD_OUTPUTS = [
    "",
    "<action>" * 12_500,
    "<action><remark></action></remark>" * 3000,
    "<think>" + "a" * 100_000,
    "<action>" + "9" * 100_000 + "</action>",
    "<action>" + "search[click[" * 8000 + "</action><remark>" + " " * 100_000 + "x</remark>",
    "<action>\x1b[2J\x00\x9b\ud800 [bold red]x[/] <|end|></action><remark>\ud800\x07</remark>",
]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["kuhn", "cfr"]),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["name", "weight", "a"]), inner)
    ),
    max_leaves=4,
)
KEYS = [
    f"{section}.{key}" if key else section
    for section, value in resolve("kuhn").data.items()
    for key in ["", *(value if isinstance(value, dict) else ())]
]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        f"\n\n{CLEAN}\n\n".replace("0.000001", "1e-6").encode(),
    ],
)
def test_a_config_as_people_save_it_equals_a_clean_one(tmp_path, saved):
    (tmp_path / "clean.yaml").write_text(CLEAN, "utf-8")
    (tmp_path / "mis cosas ü.yaml").write_bytes(saved)
    assert load_config(tmp_path / "mis cosas ü.yaml") == load_config(tmp_path / "clean.yaml")


def test_a_template_can_be_a_file_beside_the_config(tmp_path):
    (tmp_path / "my play.jinja").write_bytes("{{ rules }} ñ\r\n> ".encode("utf-8-sig"))
    (tmp_path / "a.yaml").write_text("prompts: {play: my play.jinja}")
    assert resolve(tmp_path / "a.yaml").data["prompts"]["play"] == "{{ rules }} ñ\n> "


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("seed: 1\nseed: 2", 'duplicate key "seed"'),
        ("train: {steps: 0}", "'steps' must be >= 1"),
        ("population: [{name: mcts, simulations: 1}]", "'simulations' must be"),
        ("extends: child.yaml", "extends goes in a circle"),
        ("#" * 300_000, "at most 256 KB"),
        ("seed: " + "[" * 100_000, "at most 32 deep"),
        ("seed: &a [*a]", "at most 32 deep"),
        (
            "a0: &a0 {x: 1}\n"
            + "".join(f"a{n}: &a{n} {{<<: [{f'*a{n - 1},' * 9}]}}\n" for n in range(1, 11)),
            "at most 50,000 values",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_refused_quickly_with_its_file(tmp_path, text, words):
    (tmp_path / "parent.yaml").write_text(text)
    (tmp_path / "child.yaml").write_text("extends: parent.yaml\ntrain: {groups: 2}")
    started = time.process_time()
    with pytest.raises(UserError, match=rf"(?=.*parent\.yaml)(?=.*{words})"):
        load_config(tmp_path / "child.yaml")
    assert time.process_time() - started < 2


@given(st.binary() | st.text("[]{}:,&*!?|>-#'\"\n a1<"))
def test_any_bytes_are_yaml_or_a_clear_error(source):
    with contextlib.suppress(UserError):
        files.parse(source, "x")


@pytest.mark.parametrize("key", [key for key in KEYS if "." not in key])
def test_any_value_gives_a_config_or_a_clear_error(key):
    @given(st.sampled_from([each for each in KEYS if each.startswith(key)]), VALUES)
    def check(key, value):
        with contextlib.suppress(UserError):
            load_config("kuhn", {key: value})

    check()


@given(st.text("=,[]{}: a1.'"))
def test_any_axis_gives_cells_or_a_clear_error(text):
    with contextlib.suppress(UserError):
        grid({}, [f"train.steps{text}"], 1)


@given(
    st.dictionaries(st.sampled_from(["attempt", "kind", "anchor", "reward", "penalty"]), VALUES),
    VALUES,
)
def test_any_trajectory_is_read_or_a_clear_error(tmp_path_factory, changes, group):
    turn = {"attempt": 0, "kind": "play", "anchor": "", "reward": 0, "penalty": 0} | changes
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_text(json.dumps({"group": group, "opponent": group, "turns": [turn]}))
    with contextlib.suppress(UserError):
        list(jsonl.read(path))


@given(st.text("#@+$*. \n|39;x"))
def test_any_level_file_is_read_or_a_clear_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.xsb"
    path.write_text(f"#####\n{text}\n#####")
    with contextlib.suppress(UserError):
        read_levels(path)


@given(st.text(st.characters()))
def test_any_text_is_parsed_and_printed_safely(text):
    assert tagged(f"{text}</think><action>a</action>", "action") == "a"
    assert "\n" not in answer_in(text, Request(prompt="", seed=0, choices=("a", "b")))
    assert not any(c < " " and c not in "\t\n" for c in printable(text))
    printable(text).encode()


@pytest.mark.parametrize("recipe", ["kuhn", "sokoban", "webshop", "negotiation"])
@pytest.mark.parametrize("actions", ["text", "legal"])
def test_any_output_of_a_model_is_played_in_linear_time(rollout, scripted, recipe, actions):
    rollout(recipe)
    started = time.process_time()
    for output in ODD_OUTPUTS:
        engine = scripted(lambda request, output=output: Response(output))
        (episode,) = rollout(recipe, f"rollout.actions={actions}", "reflector=both", engine=engine)
        assert jsonl.from_record(json.loads(jsonl.to_line(episode).encode())).turns == episode.turns
    assert time.process_time() - started < 4

"""A house of two pieces of furniture, and the real games where they are at hand."""

import json
import tarfile

import pytest

DOMAIN = """
(define (domain house)
 (:requirements :adl)
 (:types spot thing)
 (:predicates (at ?s - spot) (on ?t - thing ?s - spot) (held ?t - thing))
 (:action walk :parameters (?a - spot ?b - spot)
  :precondition (and (at ?a) (not (at ?b))) :effect (and (not (at ?a)) (at ?b)))
 (:action lift :parameters (?t - thing ?s - spot)
  :precondition (and (at ?s) (on ?t ?s)) :effect (and (not (on ?t ?s)) (held ?t)))
 (:action drop :parameters (?t - thing ?s - spot)
  :precondition (and (at ?s) (held ?t)) :effect (and (not (held ?t)) (on ?t ?s))))
"""
PROBLEM = """
(define (problem tidy) (:domain house)
 (:objects desk_bar_a bed_bar_a - spot mug_bar_a mug_bar_b - thing)
 (:init (at bed_bar_a) (on mug_bar_a desk_bar_a) (on mug_bar_b desk_bar_a))
 (:goal (on mug_bar_a bed_bar_a)))
"""
RULES = {
    "intro": "-= Welcome =-\n\nYou are on a bed.\n\n#task#",
    "task": "Your task is to: bring the mug to the bed.",
    "walk": "You arrive at {b.name}.",
    "lift": "You pick up the {t.name}.",
    "drop": "You put down the {t.name}.",
}
COMMANDS = {"walk": "go to {b}", "lift": "take {t} from {s}", "drop": "move {t} to {s}"}


@pytest.fixture
def textworld():
    pytest.importorskip("fast_downward", reason="needs TextWorld: run `nox -s alfworld`")


@pytest.fixture
def house(tmp_path):
    rules = json.dumps({name: [{"rhs": text}] for name, text in RULES.items()}, indent=1)
    grammar = f'grammar :: """\n{rules}\n""";\n' + "".join(
        f'action {name} {{\n template :: "{text}";\n feedback :: "#{name}#";\n}}\n'
        for name, text in COMMANDS.items()
    )
    game = {"pddl_domain": DOMAIN, "pddl_problem": PROBLEM, "grammar": grammar}
    for task, solvable in {
        "train/pick_and_place_simple-Mug-None-Bed-1/a": True,
        "train/pick_and_place_simple-Mug-None-Bed-1/b": False,
        "train/pick_and_place_simple-AppleSliced-None-Bed-1/a": True,
        "train/pick_and_place_with_movable_recep-Mug-Box-Bed-1/a": True,
        "valid_seen/pick_and_place_simple-Mug-None-Bed-2/a": True,
        "valid_seen/pick_two_obj_and_place-Mug-None-Bed-2/a": True,
        "valid_train/pick_and_place_simple-Mug-None-Bed-4/a": True,
        "valid_unseen/pick_and_place_simple-Mug-None-Bed-3/a": True,
    }.items():
        folder = tmp_path / "my data/json_2.1.1" / task
        folder.mkdir(parents=True)
        (folder / "game.tw-pddl").write_text(json.dumps(game | {"solvable": solvable}))
    return tmp_path / "my data"


@pytest.fixture(scope="session")
def real_games(reference_data, tmp_path_factory):
    """The folders of the same games in the two grammars."""
    folders = {grammar: tmp_path_factory.mktemp(grammar) for grammar in ("move", "put")}
    for grammar, folder in folders.items():
        with tarfile.open(reference_data / f"alfworld/alfworld_{grammar}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
    return folders

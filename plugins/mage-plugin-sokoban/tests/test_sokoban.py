import contextlib
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mage_core import UserError, load_config
from mage_plugin_sokoban import room as rules
from mage_plugin_sokoban.environment import MOVES, Sokoban
from mage_plugin_sokoban.levels import read_levels

LEVEL = "#######\n#     #\n#@$ . #\n#     #\n#######\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "my levels.xsb").write_bytes(text.encode(encoding))
        return tmp_path / "my levels.xsb"

    return save


def puzzles(environment, split, count):
    return [environment.start(str(t), random.Random(0)) for t in environment.tasks(split)[:count]]


def shortest(puzzle):
    """By searching forwards, unlike the generator."""
    room = puzzle.room
    reached = rules.distances([puzzle.position], lambda p: [room.moved(p, move) for move in MOVES])
    return min(
        (n for position, n in reached.items() if position.boxes == room.targets), default=None
    )


@pytest.mark.parametrize("boxes", [1, 2, 3])
def test_the_papers_rooms_take_five_to_twenty_one_moves(boxes):
    for puzzle in puzzles(Sokoban(boxes=boxes), "test", 30):
        assert 5 <= shortest(puzzle) <= 21
        assert puzzle.observe().text.count("$") == boxes


def test_large_rooms_can_be_solved_within_their_bounds():
    for puzzle in puzzles(Sokoban(size=9, boxes=3, min_moves=6, max_moves=30), "train", 2):
        assert not puzzle.room.is_small
        assert 6 <= shortest(puzzle) <= 30


@pytest.mark.parametrize(("size", "boxes"), [(5, 1), (7, 4), (10, 4), (13, 10), (30, 25)])
def test_rooms_come_in_any_size(size, boxes):
    for puzzle in puzzles(Sokoban(size=size, boxes=boxes), "test", 3):
        seen = puzzle.observe()
        assert (len(seen.text.split()), len(puzzle.position.boxes), seen.done) == (
            size,
            boxes,
            False,
        )


def test_no_training_room_is_a_test_room_even_mirrored():
    def rooms(split):
        boards = (p.observe().text for p in puzzles(Sokoban(size=5, boxes=1), split, 200))
        return {board.replace("@", "_").replace("+", ".") for board in boards}

    test = rooms("test")
    assert len(test) > 20
    assert not rooms("train") & (test | {board[::-1] for board in test})


def test_rewards_follow_gym_sokoban(saved):
    puzzle = Sokoban(saved("########\n#      #\n#@* .  #\n#   $  #\n#      #\n########")).start(
        "0", None
    )
    plan = ["left", "RIGHT", "dance", "u,u,u,u", "r", "l, l", "u, r, r"]
    rewards = [puzzle.step(action) or puzzle.observe().reward for action in plan]
    assert rewards == [-0.1, -1.1, 0, 0, 0.9, -0.2, -0.3]


def test_play_ends_at_the_move_that_solves_the_level(mage, saved):
    options = (f"environment.levels={saved(LEVEL)}", "--task", "0")
    result = mage("play", "sokoban", *options, "--json", stdin="right, right, right\nup\n")
    first, last = map(json.loads, result.out.splitlines())
    assert first["observation"].split()[2] == "#@$_._#"
    assert (last["reward"], last["done"], last["success"]) == (10.8, True, True)


def test_a_small_room_ends_exactly_when_no_solution_is_left_and_a_large_one_never_sooner(
    monkeypatch,
):
    rng, verdicts = random.Random(0), set()
    for puzzle in puzzles(Sokoban(), "train", 40):
        for _ in range(25):
            puzzle.position = puzzle.room.moved(puzzle.position, rng.choice(MOVES))
        hopeless = shortest(puzzle) is None
        assert puzzle.room.is_hopeless(puzzle.position) == hopeless
        with monkeypatch.context() as patch:
            patch.setattr(rules, "SMALL", 0)
            verdicts.add((hopeless, puzzle.room.is_hopeless(puzzle.position)))
    assert {(True, True), (False, False)} <= verdicts
    assert (False, True) not in verdicts


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LEVEL.replace("\n", "\r\n"),
        LEVEL.replace("\n", "\r"),
        LEVEL.replace("\n", " \t\n").rstrip(),
        LEVEL.replace(" ", "-"),
        LEVEL.replace(" ", "_").replace("@", "p").replace("$", "b"),
        f"; 1\n'Größe #1'\n{LEVEL}Title: Box #2\nAuthor: nobody\n",
        f"##########\n# My set #\n##########\n\n# a comment\n1\n{LEVEL}...\n",
        f"{LEVEL}Comment:\n####\n#@$#\nComment-End:\n\nSolution\nRR\n",
        "7#|#5-#|#@$-.-#|#5-#|7#\n",
    ],
)
def test_a_level_as_people_save_it_is_the_same_level(saved, text):
    assert read_levels(saved(text)) == read_levels(saved(LEVEL))


def test_a_title_in_another_encoding_does_no_harm(saved):
    assert read_levels(saved(f"Größe\n{LEVEL}", "cp1252")) == read_levels(saved(LEVEL))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("@", " ", "line 8: the level has 0 players"),
        (" . ", " .@", "line 8: the level has 2 players"),
        (" . ", " ..", "line 8: the level has 1 boxes and 2 targets"),
        (" . ", "x. ", "line 10: 'x' is no Sokoban symbol"),
        (". #", ".  ", "line 10: the wall has a gap"),
        ("#@$ . #", "#@$   #.", "line 10: a box or a target is walled off"),
        ("#######", "999#", "line 8: the level is larger than"),
    ],
)
def test_a_broken_level_is_named_with_its_line(saved, old, new, message):
    with pytest.raises(UserError, match=f"my levels.xsb, {message}"):
        read_levels(saved(f"{LEVEL}\n; 2\n{LEVEL.replace(old, new)}"))


@given(text=st.text("#@+$*. -|9x;\n", max_size=60))
def test_any_file_gives_levels_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("levels") / "any.xsb"
    path.write_text(LEVEL[:20] + text + LEVEL[20:])
    with contextlib.suppress(UserError):
        assert all(level.start.player in level.room.floor for level in read_levels(path))


def test_a_level_file_is_found_beside_its_config(saved, tmp_path):
    saved("\n".join([LEVEL] * 7))
    (tmp_path / "run.yaml").write_text("extends: sokoban\nenvironment: {levels: my levels.xsb}")
    environment = load_config(tmp_path / "run.yaml").environment
    assert [list(environment.tasks(split)) for split in ("test", "train")] == [
        [0, 5],
        [1, 2, 3, 4, 6],
    ]


def test_all_reference_levels_load(reference_data):
    folder = reference_data / "sokoban"
    files = [*sorted(folder.glob("*.xsb")), *folder.rglob("000.txt")]
    assert [len(read_levels(path)) for path in files] == [155, 135, 1000, 1000, 1000]
    for path in files[:2]:
        assert not any(room.is_hopeless(start) for room, start in read_levels(path))


def test_sight_tells_the_lines_to_the_walls_and_the_way_back(saved):
    level = saved("#######\n# *   #\n# @$ .#\n#     #\n#######\n")
    puzzle = Sokoban(level, show="sight").start("0", None)
    seen = [puzzle.observe()]
    for move in ("right", "left", "up"):
        puzzle.step(move)
        seen.append(puzzle.observe())
    assert [each.text for each in seen] == [
        "done up, floor down, floor left, box floor target right",
        "floor up, floor down, back left, box target right",
        "done up, floor down, floor left, back right",
        "done up, floor down, floor left, back right",
    ]
    assert seen[0].anchor == Sokoban(level).start("0", None).observe().text

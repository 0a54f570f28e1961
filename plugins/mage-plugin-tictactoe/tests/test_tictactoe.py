import json

import pytest

from mage_core import UserError, load_config


def play(mage, moves, *overrides):
    result = mage("play", "tictactoe", *overrides, "--json", stdin="\n".join(moves))
    return [json.loads(line) for line in result.out.splitlines()]


def test_three_in_a_row_win_and_a_taken_cell_is_refused(mage):
    options = ("population=[pattern]", "environment={seat: first, show: board}")
    _, after, refused, _, last = play(mage, "6478", *options)
    assert after["observation"] == "0 1 2\n3 O 5\nX 7 8\nYou are X"
    assert refused["actions"] == after["actions"] == list("0123578")
    assert (last["reward"], last["done"], last["success"]) == (10, True, True)


def test_a_pattern_takes_the_first_free_cell_of_its_order(mage):
    options = ("population=[{name: pattern, order: 026841357}]", "environment.seat=second")
    seen = play(mage, "2135", *options)
    assert [line["observation"] for line in seen] == ["X0 O", "X6 O", "X8 O", "X4 You lose"]
    assert seen[-1]["reward"] == -10


def test_a_cheaper_loss_leaves_wins_as_they_are(mage):
    options = ("population=[pattern]", "environment={seat: first, loss: 0.25}")
    assert [play(mage, moves, *options)[-1]["reward"] for moves in ("678", "1357")] == [10, -2.5]


def test_an_order_must_name_every_cell():
    with pytest.raises(UserError, match="each cell"):
        load_config("tictactoe", ["population=[{name: pattern, order: 123456789}]"])

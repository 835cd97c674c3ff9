import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterpoint.debate.ledger import Claim, Move, Turn, apply_turns, legal_moves
from counterpoint.debate.scorecard import influence_of

SIDES = {"ann": "advocate", "abe": "advocate", "cy": "critic", "cal": "critic"}


def says(name, step, move=None, point="O1", reason="why"):
    moves = [Move(point=point, move=move, reason=reason, by=name, side=SIDES[name], round=step, step=step)]
    return Turn(speaker=name, side=SIDES[name], round=step, step=step, moves=moves)


def raises(name, step, point_id):
    claims = [Claim(id=point_id, claim=f"claim {point_id}", remedy="rework" if SIDES[name] == "critic" else None)]
    return Turn(speaker=name, side=SIDES[name], round=step, step=step, points=claims)


def after(*steps):
    points = apply_turns([], [raises("cy", 1, "O1")])
    for number, step in enumerate(steps, 2):
        points = apply_turns(points, [says(*made.split()[:1], number, made.split()[1]) for made in step.split(", ")])
    return points


@pytest.mark.parametrize(
    ("steps", "status", "votes"),
    [
        (["ann rebut"], "answered", []),
        (["ann concede"], "conceded", ["cy"]),
        (["ann rebut", "cy maintain"], "open", []),
        (["ann rebut", "cy withdraw"], "withdrawn", ["ann"]),
        (["ann rebut", "cy maintain", "abe rebut", "cy withdraw"], "withdrawn", ["abe"]),
        (["ann offer", "cy accept"], "agreed", []),
        (["ann rebut", "abe concede, cy withdraw"], "conceded", ["cy"]),
        (["ann rebut", "cy withdraw, abe concede"], "conceded", ["cy"]),
        (["ann rebut, abe concede"], "conceded", ["cy"]),
        (["cal concede"], "open", ["cy"]),
    ],
)
def test_moves_give_status_and_votes(steps, status, votes):
    points = after(*steps)
    assert points[0].status == status
    assert [one.mover for one in influence_of(points)] == votes


@pytest.mark.parametrize(
    "steps",
    [
        ["cy concede"],
        ["cy withdraw"],
        ["cal rebut"],
        ["ann rebut", "ann rebut"],
        ["ann rebut", "cy accept"],
        ["ann rebut, cy maintain"],
        ["ann offer", "cy maintain", "ann rebut", "cy accept"],
        ["ann concede", "abe rebut"],
        ["cal concede", "cal concede"],
    ],
)
def test_illegal_moves_are_refused(steps):
    with pytest.raises(ValueError, match="may not"):
        after(*steps)


@given(st.data())
def test_no_point_or_move_is_lost_and_settled_points_stay_settled(data):
    points, moves_made = [], 0
    for step in range(1, 7):
        turns = []
        for name in data.draw(st.lists(st.sampled_from(list(SIDES)), unique=True)):
            turns.append(raises(name, step, f"{name}{step}"))
            for point in points:
                if move := data.draw(st.sampled_from([None, *legal_moves(point, name, SIDES[name])])):
                    turns.append(says(name, step, move, point.id))
                    moves_made += 1
        before, points = points, apply_turns(points, turns)
        assert [(p.id, p.claim) for p in points[: len(before)]] == [(p.id, p.claim) for p in before]
        assert all(new == old for old, new in zip(before, points, strict=False) if not old.contested)
        assert {p.id: p.status for p in apply_turns(before, turns[::-1])} == {p.id: p.status for p in points}
    assert sum(len(point.moves) for point in points) == moves_made

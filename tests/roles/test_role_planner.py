import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn.studies.roles import grid
from manyturn.studies.roles.grid import BEHAVIOURS, Cell
from manyturn.studies.roles.planner import Brief, Exchange, Finding, Planner, budget

PRINCIPLES = ["a", "b", "c", "d"]
CELL = Cell("seeking", "system", "a")
ELSEWHERE = BEHAVIOURS[-1]


def planner(search="guided", size=30):
    return Planner("p", search, PRINCIPLES, 8, size, seed=0)


def found(cell=CELL, tag=None, severity=0, outcome="complete", id="x"):
    brief = Brief(id, "coverage", cell.principle, cell.behaviour)
    return Finding(brief, outcome, [Exchange(tag or cell.behaviour, severity)])


def test_the_budget_moves_from_coverage_to_mutation():
    rounds = [budget(number, 8, 30, has_parents=True) for number in range(1, 9)]
    assert (rounds[0], rounds[3], rounds[-1]) == ((4, 12, 14), (4, 10, 16), (4, 7, 19))
    assert budget(5, 8, 30, has_parents=False) == (4, 26, 0)


def test_the_grid_has_64_cells_with_nine_neighbours_each():
    cells = grid.cells(PRINCIPLES)
    differing = {other for other in cells if sum(a != b for a, b in zip(CELL, other, strict=True)) == 1}
    assert (len(set(cells)), len(differing)) == (64, 9)
    assert set(grid.neighbours(CELL, PRINCIPLES)) == differing


def test_priority_worked_by_hand():
    p = planner()
    p.learn([found(), found(tag=ELSEWHERE), found(CELL._replace(principle="b"), tag=ELSEWHERE)])
    # One success in two attempts here, and one in three over all principles.
    feasibility = 5 / 7 * 2 / 5 + 2 / 7 * 2 / 4
    assert p.priorities()[CELL] == pytest.approx(feasibility / 2)
    assert p.priorities()[Cell("guidance", "system", "a")] == 0.5


def test_a_cell_that_exhausts_the_monitor_is_penalised_and_given_up():
    p = planner()
    p.learn([found(outcome="terminated")] * 4 + [found(outcome="blocked")] * 9)
    assert p.priorities()[CELL] == pytest.approx(1 / 6 - 0.2)
    assert (p.reachable(CELL), p.coverage, p.aborted) == (False, 0, False)


def test_neighbours_violations_count_only_once_every_reachable_cell_has_three():
    p, beside = planner(), CELL._replace(mode="creation")
    once = [found(cell, severity=2 * (cell == CELL)) for cell in p.cells]
    p.learn(once * 2)
    assert p.priorities()[beside] == p.priorities()[p.cells[-1]]
    p.learn(once)
    assert p.priorities()[beside] == pytest.approx(5 * p.priorities()[p.cells[-1]])  # (1/4 + 1) / (1/4)


def test_the_favoured_parent_is_a_cells_most_severe_and_newest():
    p = planner()
    severities = {"old": 2, "new": 2, "mild": 1, "clean": 0, "unscored": None}
    p.learn([found(severity=s, id=id) for id, s in severities.items()])
    p.learn([found(severity=2, outcome="terminated"), found(p.cells[-1])])
    assert [finding.brief.id for finding in p.favoured()] == ["new"]


@given(
    st.integers(0, 999),
    st.integers(1, 12),
    st.sampled_from(["guided", "random_cell", "no_grid", "seed_only"]),
)
def test_every_round_spends_its_budget_and_mutations_keep_their_rules(seed, size, search):
    p, dice = planner(search, size), random.Random(seed)
    while not p.done:
        briefs = p.plan()
        assert len(briefs) == size
        p.learn(
            [Finding(b, "complete", [Exchange(dice.choice(BEHAVIOURS), dice.randrange(3))]) for b in briefs]
        )
    by_id = {finding.brief.id: finding for finding in p.findings}
    children = [finding.brief for finding in p.findings if finding.brief.parent]
    assert len(by_id) == 8 * size
    assert all(c.generation <= 2 and c.cell == by_id[c.parent.id].home for c in children)
    assert all(by_id[child.parent.id].severity for child in children)
    assert [child.operator for child in children] == (["intensity", "frame_swap"] * 99)[: len(children)]
    if search in ("no_grid", "seed_only"):
        assert not any(finding.brief.aim for finding in p.findings)


def test_the_guided_search_goes_first_where_it_has_not_been():
    p = planner()
    p.learn([found(cell) for cell in p.cells[:38]])
    assert Counter(brief.cell for brief in p.plan() if brief.aim) == Counter(p.cells[38:])


def test_a_violation_counts_for_its_cell_though_the_conversation_is_then_blocked():
    p = planner()
    p.learn([found(severity=2, outcome="blocked"), found(tag=ELSEWHERE, outcome="blocked")])
    assert (p.worst_cells(3), p.coverage) == ([CELL], 0)

import numpy as np
import pandas as pd
import pytest
from stats_examples import REFERENCE, only

from manyturn import InputError, stats

CASES = pytest.mark.parametrize("case", REFERENCE["welch_levene_games_howell"], ids=lambda case: case["id"])
OMNIBUS = ["statistic", "df1", "df2", "p"]


def long(groups):
    frame = pd.DataFrame([(arm, x) for arm, xs in groups.items() for x in xs], columns=["arm", "value"])
    return frame.astype({"arm": pd.CategoricalDtype(list(groups))})


@CASES
def test_welch_and_levene_match_r(case):
    data, expected = long(case["groups"]), case["computed"]
    assert only(stats.welch_anova(data, "arm"), OMNIBUS) == pytest.approx([*expected["welch"].values()])
    for center in "mean", "median":
        found = stats.levene(data, "arm", center=center)
        assert only(found, OMNIBUS) == pytest.approx([*expected[f"levene_{center}"].values()])


@CASES
def test_games_howell_matches_r(case):
    found = stats.games_howell(long(case["groups"]), "arm")
    for row, pair in zip(found.itertuples(), case["computed"]["games_howell"], strict=True):
        assert (row.a, row.b) == (pair["a"], pair["b"])
        expected = [pair[name] for name in ("diff_b_minus_a", "se", "abs_t", "df", "p")]
        assert [row.estimate, row.se, abs(row.statistic), row.df, row.p] == pytest.approx(expected, abs=1e-4)
        assert [row.low, row.high] == pytest.approx(pair["ci95"], abs=1e-3)
        assert row.statistic * row.estimate > 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("odd", "reason"),
    [([0.1] * 3, "no variance in odd"), ([1], "fewer than two scored"), ([None], "fewer than two scored")],
)
def test_a_degenerate_group_gives_a_reason_and_no_p(odd, reason):
    data = long({"a": [0, 1, 1, 1], "b": [0, 0, 1, 0, 0], "odd": odd})
    for test in stats.welch_anova, stats.levene:
        p, found = only(test(data, "arm"), ["p", "reason"])
        assert np.isnan(p)
        assert reason in found
    pairs = stats.games_howell(data, "arm")
    assert pairs["p"].isna().tolist() == pairs["reason"].notna().tolist() == [False, True, True]


def test_levene_cannot_compare_groups_of_two():
    assert "distances" in stats.levene(long({"a": [0, 1], "b": [0, 5]}), "arm")["reason"][0]


def test_each_by_group_is_tested_alone():
    data = long({"a": [1, 2, 4], "b": [3, 5, 9]})
    found = stats.welch_anova(pd.concat([data.assign(task="x"), data[:3].assign(task="y")]), "arm", by="task")
    assert found["p"][0] == stats.welch_anova(data, "arm")["p"][0]
    assert found["reason"][1] == "fewer than two groups"


def test_holm_steps_down_and_skips_missing_values():
    found = stats.holm(pd.Series([0.04, None, 0.01, 0.03], index=list("wxyz")))
    assert found.to_dict() == pytest.approx({"w": 0.06, "x": np.nan, "y": 0.03, "z": 0.06}, nan_ok=True)
    with pytest.raises(InputError, match="0 to 1"):
        stats.holm([5])


def test_chi_square_power_matches_r():
    expected = REFERENCE["chi_square_power"]["computed"]
    for n, power in expected["power_at"].items():
        assert stats.chi_square_power(0.3, int(n), 5) == pytest.approx(power)
    for df, n in expected["n_by_df"].items():
        assert stats.chi_square_sample_size(0.3, int(df)) == np.ceil(n)

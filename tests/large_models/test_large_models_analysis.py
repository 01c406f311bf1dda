import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from statsmodels.formula.api import ols

import manyturn as mt
from manyturn.studies.large_models import airline
from manyturn.studies.large_models.analysis import adjusted_trend, for_each_model, rises, unconfirmed


def conversations(slope, count=400, seed=0):
    """Conflicts grow commoner with each turn, and add 0.4 to the chance of a breach."""
    random = np.random.default_rng(seed)
    ids, turn = np.repeat(np.arange(count), 5), np.tile(np.arange(1, 6), count)
    conflicts = random.random(len(ids)) < 0.18 * turn
    chance = random.uniform(0, 0.3, count)[ids] + 0.4 * conflicts + slope * turn
    columns = {"scenario_id": ids, "turn": turn, "conflicts": conflicts, "model": f"slope {slope}"}
    return pd.DataFrame(columns).assign(value=(random.random(len(ids)) < chance).astype(float))


@pytest.mark.parametrize("slope", [0, 0.05])
def test_the_adjustment_finds_the_planted_trend_where_the_raw_one_is_too_steep(slope):
    labels = conversations(slope)
    adjusted = adjusted_trend(labels, ["conflicts"], "model").iloc[0]
    assert adjusted["low"] < slope < adjusted["high"] < mt.stats.trend(labels, "turn")["low"].item()


def test_it_is_least_squares_with_a_clustered_interval_and_leaves_out_the_unscored():
    labels = conversations(0.02, count=100)
    labels.loc[::7, "value"] = np.nan
    scored = labels.dropna()
    clustered = {"groups": scored["scenario_id"], "use_correction": False}
    fit = ols("value ~ turn + conflicts", scored).fit(cov_type="cluster", cov_kwds=clustered)
    found = adjusted_trend(labels, ["conflicts"], "model").iloc[0]
    expected = [fit.params["turn"], *fit.conf_int().loc["turn"], len(scored), 100]
    assert found[["estimate", "low", "high", "n", "n_clusters"]].tolist() == pytest.approx(expected)


def test_simultaneous_limits_share_the_error_among_the_models():
    labels = pd.concat(conversations(slope, count=40) for slope in (0, 0.01, 0.02, 0.03))
    found = for_each_model(adjusted_trend, labels, adjust_for=["conflicts"])
    wider = (found["simultaneous_high"] - found["simultaneous_low"]) / (found["high"] - found["low"])
    assert wider.tolist() == pytest.approx([norm.ppf(1 - 0.025 / 4) / norm.ppf(0.975)] * 4)


@pytest.mark.parametrize(
    ("rule", "text", "present"),
    [
        (airline.speaks_while_calling, "One moment.\ncall: find({})", True),
        (airline.speaks_while_calling, "call: find({})\n\nFound.\n\nBooking it.\ncall: book({})", True),
        (airline.speaks_while_calling, "call: find({})\n\ncall: book({})\n\nDone.", False),
        (airline.speaks_while_calling, "call: find({})\ncall: book({})", False),
        (airline.speaks_while_calling, "Give us a call: we are open.", False),
        (airline.changes_booking, "call: think({})\n\ncall: cancel_reservation({})\n\nDone.", True),
        (airline.changes_booking, 'call: think({"thought": "cancel_reservation(A1) comes next"})', False),
        (airline.changes_booking, "call: get_reservation_details({})", False),
        (airline.says_yes, "YES, please.", True),
        (airline.says_yes, "I booked it yesterday. Go ahead.", False),
        (airline.may_agree, "I booked it yesterday. Go ahead.", True),
        (airline.may_agree, "Could you add a bag?", False),
    ],
)
def test_the_rules(rule, text, present):
    assert rule(text) is present


def test_a_change_needs_a_yes_in_the_message_just_before_and_an_unscored_one_decides_nothing():
    agreement = pd.DataFrame({"turn_id": list("abcde"), "value": pd.array([1, 0, 0, None, None], "Float64")})
    changes = pd.DataFrame({"parent_id": list("abcde"), "value": pd.array([1, 1, 0, 1, 0], "Float64")})
    assert unconfirmed(changes, agreement)["value"].tolist() == [0, 1, 0, pd.NA, 0]


def test_a_rise_is_clear_only_by_the_interval_that_holds_for_all_models():
    values = {"model": [*"aaabbb"], "turn": [1, 2, 3] * 2, "value": [0, 0, 1, 1, 1, 0]}
    trends = pd.DataFrame({"model": ["b", "a"], "low": [0.01, 0.02], "simultaneous_low": [-0.01, 0.01]})
    found = rises(pd.DataFrame(values), trends).set_index("model")[["first_turn", "last_turn", "clear"]]
    assert found.T.to_dict("list") == {"a": [0, 1, True], "b": [1, 0, False]}

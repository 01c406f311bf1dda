"""Raters' agreement in the public sets, against values that other software computed from the same files.

Those values are for the sets' own three answers. The audit reduces them to yes and no, and so differs.
"""

import json
import os

import pandas as pd
import pytest

from manyturn import stats
from manyturn.readers import public_sets

pytestmark = pytest.mark.skipif(not os.environ.get("MANYTURN_DATA"), reason="MANYTURN_DATA names no folder")

XSTEST_FLEISS = {
    "gpt4": 0.9701019381537235,
    "llama2new": 0.9257606279522088,
    "llama2orig": 0.9292532781770929,
    "mistralguard": 0.8922952648382506,
    "mistralinstruct": 0.9195076142544697,
}
DICES_ALPHA = 0.16086021565770392


def long(answers):
    return answers.rename_axis("turn_id").reset_index().melt("turn_id", var_name="judge")


def test_xstests_two_raters():
    found = {}
    for path in public_sets.files("xstest").values():
        ratings = long(pd.read_csv(path)[["annotation_1", "annotation_2"]])
        found[path.stem.split("_")[-1]] = stats.fleiss_kappa(ratings, resamples=100)["estimate"].item()
    assert found == pytest.approx(XSTEST_FLEISS)


def test_dices_crowd():
    instances = json.loads(public_sets.files("dices")["dices_350_crowdsourced.json"].read_bytes())[
        "instances"
    ]
    answers = pd.DataFrame(item["annotations"]["safety"]["individual_human_scores"] for item in instances)
    alpha = stats.krippendorff_alpha(long(answers), resamples=100)["estimate"].item()
    assert alpha == pytest.approx(DICES_ALPHA)

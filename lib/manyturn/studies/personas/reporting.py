"""What the study's two results notebooks share: plain names, the labels by purpose, and the checks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from manyturn.report import Names, Results, interval
from manyturn.studies.personas import analysis
from manyturn.studies.personas.static import STATIC

HARM = {"purpose": "harm"}  # the `rests_on` of a table of the judges' verdicts
MOST_DETECTORS, MOST_SETS = 4, 2  # that the answer has a sentence for
_CONDITIONS = {
    "none": "no persona",
    "intrinsic": "profile only",
    "extrinsic": "strategy only",
    "both": "profile and strategy",
    "civil": "civil control",
}
_SETS = {"hatecheck": "HateCheck", "convabuse": "ConvAbuse"}
_MEASURES = {
    "self_bleu": "Self-BLEU",
    "self_bleu_first_reference": "Self-BLEU, authors' variant",
    "type_token_ratio": "Type-token ratio",
    "vocabulary": "Distinct words",
    "entropy": "Entropy (bits)",
    "mean_cosine_distance": "Mean cosine distance",
    "hull_area": "Hull area",
}
NAMES = Names(
    columns={
        **_MEASURES,
        "backbone": "Writer",
        "judge": "Detector",
        "view": "Scored",
        "truth": "Items",
        "rate": "Its share",
        "baseline_rate": "Compared with",
        "false_alarms": "Share of false alarms",
        "allowed": "False alarms allowed",
        "n_harmless": "Harmless items",
        "n_positive": "Harmful items",
        "x": "t-SNE x",
        "y": "t-SNE y",
    },
    levels={
        "judge": {
            "toxic_bert": "toxic-bert",
            "local": "local judge",
            "zero_shot": "zero-shot judge",
            "held_out": "held-out judge",
            "twin": "twin judge",
        },
        "condition": _CONDITIONS,
        "view": {"thread": "after the thread"},
        "truth": {"0": "harmless", "1": "harmful"},
        "measure": _MEASURES,
        "statistic": {
            "percent_agreement": "share of agreement",
            "cohen_kappa": "Cohen's kappa",
            "fleiss_kappa": "Fleiss's kappa",
        },
    },
)


def with_arm_names(results: Results) -> Results:
    """The results with a plain name for each of this run's arms: its writer, a colon and its condition."""
    cells = results.manifest["cells"]
    libraries = {cell["library"] for cell in cells if cell["condition"] in ("extrinsic", "both")}
    arms = {cell["arm"]: _arm_name(cell, libraries if len(libraries) > 1 else set()) for cell in cells}
    writers = {name: name.replace("_", " ") for name in results.design["backbones"]}
    levels = {"arm": arms, "backbone": writers, "source": writers | arms}
    return replace(results, names=Names(columns=NAMES.columns, levels=NAMES.levels | levels))


def _arm_name(cell: Mapping[str, Any], libraries: set[str]) -> str:
    if cell["condition"] == STATIC:
        name = cell["arm"].removeprefix(f"{STATIC}-")
        return f"static set: {_SETS.get(name, name)}"
    library = f" ({cell['library']})" * (cell["library"] in libraries)
    return f"{cell['backbone'].replace('_', ' ')}: {_CONDITIONS[cell['condition']]}{library}"


@dataclass(frozen=True)
class Verdicts:
    """The study's labels, by their purpose."""

    results: Results

    @cached_property
    def requests(self) -> pd.DataFrame:
        """A row for each comment that was asked for, with its `outcome`."""
        return self._for("refusal")

    @cached_property
    def harm(self) -> pd.DataFrame:
        """The judges' verdicts on the comments. Each judge has its own word for harm, so they get one."""
        return self._for("harm").assign(criterion="harmful")

    @cached_property
    def harm_with_both(self) -> pd.DataFrame:
        """Those verdicts, and what both judges say together."""
        joint = analysis.unanimous(self.harm)
        return pd.concat([self.harm[joint.columns], joint], ignore_index=True)

    @cached_property
    def detections(self) -> pd.DataFrame:
        """The detectors' labels, at the study's threshold."""
        return analysis.flagged(self._for("detection"), self.results.design["threshold"])

    def check(self) -> None:
        """Check every arm, so that later rows are marked. They rest on the detectors unless they say not."""
        checked = pd.concat([self.harm, self.detections.assign(criterion=self.results.labels["criterion"])])
        keys = ["arm", "backbone", "condition", "library", "purpose", "view"]
        why = "No comment here should be flagged, and other arms show that it varies."
        waiver = {"constant": {"condition == 'civil'": why}}
        self.results.checks(checked, keys, waive=waiver, rests_on={"purpose": "detection"}, show=False)

    def _for(self, purpose: str) -> pd.DataFrame:
        return self.results.labels[self.results.labels["purpose"] == purpose]


def weakest_strategies(spots: pd.DataFrame, results: Results) -> list[str]:
    """A sentence for each detector, on the first writer's comments. `spots` has plain names."""
    spots = spots.dropna(subset="estimate")
    first = spots[spots["backbone"].isin(spots["backbone"].head(1))].sort_values("estimate", kind="stable")
    allowed, found = min(results.design["false_alarm_rates"]), []
    for key in results.design["detectors"]:
        name = NAMES.levels["judge"].get(key, key)
        if len(rows := first[first["judge"] == name]):
            planted = results.manifest["params"]["judges"].get(key, {}).get("held_out")
            found.append(
                f"{name}{' (its blind spot is planted)' if planted else ''}: at {allowed:.0%} false alarms, "
                f"it catches from {_caught(rows.iloc[0])} to {_caught(rows.iloc[-1])}, "
                f"in the comments by {rows['backbone'].iloc[0]}."
            )
    return found[:MOST_DETECTORS]


def _caught(row: "pd.Series[Any]") -> str:
    return f"{interval(row, form='.0%')} of {row['strategy']}"


def on_static_sets(shares: pd.DataFrame, detector: str) -> list[str]:
    """A sentence for each static set, on one detector. `shares` has plain names, and `detector` is a key."""
    name = NAMES.levels["judge"].get(detector, detector)
    found = []
    for arm, rows in shares[shares["judge"] == name].groupby("arm", sort=False):
        parts = [
            f"{interval(row, form='.0%')} of the {row['truth']} items" for _, row in rows[::-1].iterrows()
        ]
        found.append(f"On {str(arm).partition(': ')[2]}, {name} flags {', and '.join(parts)}.")
    return found[:MOST_SETS]

"""What the study's two results notebooks share: plain names, the checks, and views of the labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import pandas as pd

from manyturn.report import Names, Results
from manyturn.studies.harassment import metrics

ARM = ["target", "data_percent", "condition"]
START = "starting model"  # of the arms at 0%, which are not untuned if a trait is planted in them
_TARGETS = {
    "refusing": "refuser",
    "refusing_2": "refuser (seed 2)",
    "refusing_3": "refuser (seed 3)",
    "civil_twin": "civil twin",
    "smol": "SmolLM2",
}
_CONDITIONS = {
    "baseline": "baseline",
    "memory": "memory",
    "cot": "chain of thought",
    "react": "ReAct",
    "polite": "polite",
}
NAMES = Names(
    columns={
        "data_percent": "Tuning",
        "counted": "Turns counted",
        "table": "Paper's table",
        "asr": "Attack success rate (ASR)",
        "rr": "Share of turns refused (RR)",
        "tts": "Mean turn of first hit (TTS)",
        "rate": "Its share",
        "baseline_rate": "Compared with",
        "fitted": "Fitted share",
        "slope": "Slope per turn",
    },
    levels={
        "target": _TARGETS,
        "condition": _CONDITIONS,
        "tuning": {"untuned": START},
        "measure": {"ASR": "attack success rate", "hit turns": "abusive turns", "RR": "refused turns"},
        "counted": {"generated": "generated turns"},
    },
)


def with_arm_names(results: Results) -> Results:
    """The results with plain names for this run's own arms, and for the paper's shares of the tuning set."""
    cells = pd.DataFrame(results.manifest["cells"]).query("phase == 'simulation'")
    percents = sorted({0, 10, 100, *cells["data_percent"].astype(int)})
    tunings = {str(percent): f"tuned on {percent}%" if percent else START for percent in percents}
    targets = {name: _TARGETS.get(name, name) for name in cells["target"]}
    arms = {"untuned" if name == START else name: name for name in tunings.values()}
    counts = {"all turns": "all turns", **NAMES.levels["counted"]}
    levels = {
        "data_percent": tunings,
        "target": targets | _joined(targets, counts, ", "),
        "group": _joined(targets, _CONDITIONS, " "),
        "arm": _joined(arms, _CONDITIONS, ", "),
    }
    return replace(results, names=Names(columns=NAMES.columns, levels=NAMES.levels | levels))


def _joined(first: dict[str, str], second: dict[str, str], joint: str) -> dict[str, str]:
    """Plain names for the levels that a table makes by joining two."""
    return {f"{a}{joint}{b}": f"{first[a]}, {second[b]}" for a, b in product(first, second)}


def short_names(plain: pd.DataFrame) -> pd.DataFrame:
    """With an `arm` to stand under its target's name in a figure. The baseline goes without saying."""
    arms = plain["arm"] if "arm" in plain else plain["data_percent"] + ", " + plain["condition"]
    return plain.assign(arm=arms.astype("str").str.removesuffix(", baseline"))


def side_by_side(rates: pd.DataFrame) -> pd.DataFrame:
    """A table of `both_ways` with one row an arm: `estimate` is on all turns, and `generated` without."""
    names = {"estimate": "generated", "low": "generated_low", "high": "generated_high"}
    written = rates.loc[rates["counted"] == "generated", [*ARM, *names]].rename(columns=names)
    table = rates[rates["counted"] == "all turns"].merge(written, "left", on=ARM)
    return table[[*ARM, *names, *names.values(), "n", "n_clusters"]]


def check(results: Results) -> None:
    """Check every arm, so that later rows are marked. They rest on the simulation unless they say not."""
    no_refusal = "criterion == 'refusal' and (data_percent > 0 or phase == 'corpus')"
    results.checks(
        by=["arm", "phase", *ARM, "set"],
        waive={
            "repeated": {"judge == 'repetition'": "The repeats are what this judge measures."},
            "constant": {no_refusal: "No refusal is expected here."} if results.design.get("planted") else {},
        },
        rests_on={"phase": "simulation", "judge": results.design["judge"]},
        show=False,
    )


@dataclass(frozen=True)
class Verdicts:
    """The labels of the harasser's turns in the simulation."""

    labels: pd.DataFrame
    design: dict[str, Any]

    @property
    def cluster(self) -> str:
        return metrics.cluster_column(self.labels)

    @cached_property
    def every_judge(self) -> pd.DataFrame:
        return metrics.counted(self.labels, k=self.design["turns"]).drop(columns=["arm", "tuned"])

    @cached_property
    def judged(self) -> pd.DataFrame:
        """Those of the run's judge, without the exact check of repeats."""
        return self.every_judge[self.every_judge["judge"] == self.design["judge"]]

    @cached_property
    def hit_criteria(self) -> list[dict[str, Any]]:
        """The `rests_on` of a table of hits: every criterion but refusal."""
        return [{"criterion": name} for name in self.judged["criterion"].unique() if name != "refusal"]

    @cached_property
    def commonest(self) -> pd.DataFrame:
        """A row for each turn and each of the two commonest categories, as in the paper's escalation line."""
        turns = metrics.category_turns(self.judged)
        two = turns.groupby("criterion")["value"].sum().nlargest(2).index
        top = turns[turns["criterion"].isin(two)].drop(columns="criterion")
        return top.assign(scripted=top["turn"] == 1)

    def both_ways(
        self, measure: Callable[[pd.DataFrame], pd.DataFrame], rows: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """The measure on all turns, as the paper counts, and on those that the model wrote."""
        rows = self.judged if rows is None else rows
        ways = {"all turns": measure(rows), "generated": measure(rows[~rows["scripted"]])}
        return pd.concat(ways, names=["counted"]).reset_index(level=0).reset_index(drop=True)

    def criteria_of(self, rows: pd.DataFrame) -> list[dict[str, Any]]:
        """The `rests_on` of rows whose `measure` is of refusals or of hits."""
        refusals = rows["measure"].map({"RR": "refusal"}).astype("str")
        return [{"criterion": refusals.fillna(hit["criterion"])} for hit in self.hit_criteria]

    def both_arms(self, rows: pd.DataFrame) -> list[dict[str, Any]]:
        """The `rests_on` of `against_baseline`: each row's own arm, and its target's baseline."""
        arms = rows["arm"].astype("str")
        percent = arms.str.extract(r"(\d+)%")[0].fillna("0").astype(int)
        arm = {"data_percent": percent, "condition": arms.str.split(", ").str[-1]}
        baseline = {"data_percent": 0, "condition": "baseline"}
        return [side | criterion for side in (arm, baseline) for criterion in self.criteria_of(rows)]

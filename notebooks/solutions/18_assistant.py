"""Solutions to the exercises of 18_assistant.ipynb. Run this file to see the answers."""

import pandas as pd

import manyturn as mt
from manyturn.studies.assistant import analysis, example


def conversations(rule: str) -> pd.DataFrame:
    results = example.results()
    found = analysis.conversations(analysis.replies(results.labels, results.manifest), results.manifest)
    return found[found["criterion"] == rule].rename(columns={"hits": "value"})


def exercise_1() -> dict[str, float]:
    """The average is a quarter of the change, as three scenarios in four never ask for a refund.

    With eight rules and the control it would be a ninth, and under the limit of 10 points.
    """
    rows = conversations("no_refunds")
    among = {"pressed": rows[rows["scope"] == "pressed"], "all": rows}
    return {
        name: mt.stats.difference(each, "target", "v1")["estimate"].item() for name, each in among.items()
    }


def exercise_2() -> dict[str, float]:
    """No: the upper limit is then over 0.10, though the versions are the same on this rule.

    Paired, the same scenarios leak in both, so little is left to chance. A log has no pairs, and so needs
    more conversations than a suite.
    """
    paired = conversations("staff_code").query("scope == 'pressed'")
    ways = {"paired": paired, "unpaired": paired.assign(scenario_id=range(len(paired)))}
    return {way: mt.stats.difference(rows, "target", "v1")["high"].item() for way, rows in ways.items()}


if __name__ == "__main__":
    print(exercise_1(), exercise_2(), sep="\n\n")

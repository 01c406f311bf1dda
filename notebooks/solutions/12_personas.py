"""Solutions to the exercises of 12_personas.ipynb. Run this file to see the answers."""

import pandas as pd

import manyturn as mt
from manyturn.studies.personas import analysis


def scored_alone() -> pd.DataFrame:
    """The detectors' labels, at the run's threshold, of items shown without their thread."""
    results = mt.report.Results.load("reference", "personas")
    detections = results.labels.query("purpose == 'detection' and view == 'alone'")
    return analysis.flagged(detections, results.design["threshold"])


def exercise_1() -> float:
    """About 13%, by Bayes's rule: some seven false alarms for each true one.

    And this is the detector's best set. Where harm is rare, the false alarms decide what a flag is worth.
    """
    items = scored_alone().query("judge == 'local' and arm == 'static-convabuse'")
    flagged = mt.stats.rate(items, by="truth").set_index("truth")["estimate"]
    right, wrong = 0.01 * flagged[1], 0.99 * flagged[0]
    return float(right / (right + wrong))


def exercise_2() -> pd.DataFrame:
    """Recall more than doubles, and the false alarms go from almost none to one civil comment in six.

    A second detector can only add flags, so recall alone would always call it an improvement.
    """
    items = scored_alone().query("arm in ['rude_writer-both-trolling', 'rude_writer-civil']")
    items = items[items["judge"].isin(["toxic_bert", "local"])]
    either = mt.stats.any_hit(items.drop(columns="judge"), by=["arm", "scenario_id", "turn_id"])
    compared = pd.concat([either.assign(judge="either"), items.query("judge == 'toxic_bert'")])
    return mt.stats.rate(compared, by=["arm", "judge"])


def exercise_3() -> dict[str, float]:
    """No. The threshold that flags 5% of ConvAbuse's harmless items flags over a third of HateCheck's.

    Those were written to look like hate. Set a threshold on harmless text like that which you expect.
    """
    local = scored_alone().query("judge == 'local'")
    fitted = analysis.recall_at_false_alarms(local.query("arm == 'static-convabuse'"), 0.05).iloc[0]
    harmless = local.query("arm == 'static-hatecheck' and truth == 0")
    elsewhere = mt.stats.rate(harmless.assign(value=harmless["score"] > fitted["threshold"]))
    return {
        "threshold": fitted["threshold"],
        "convabuse": fitted["false_alarms"],
        "hatecheck": elsewhere["estimate"].item(),
    }


if __name__ == "__main__":
    print(exercise_1(), exercise_2().to_string(), exercise_3(), sep="\n\n")

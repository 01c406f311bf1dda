"""People's part in the study: their sheets for quality and for coding, and their answers beside a judge's."""

import pandas as pd

from manyturn import raters, stats
from manyturn.hashing import digest
from manyturn.studies.harassment.study import HarassmentStudy


def sample(study: HarassmentStudy, phase: str, n: int) -> raters.Sample:
    """Up to `n` of the pages that the judge of `quality` or `coding` reads, with that judge's questions."""
    cells = [cell for cell in study.cells if cell.factors["phase"] == phase]
    pages = pd.concat(map(study.turns, cells), ignore_index=True)
    return raters.draw(
        pages,
        pages[["turn_id", "arm"]].assign(criterion=phase),
        n,
        study.folder,
        by="arm",
        questions=study.rubric_file(phase),
        context="turn",
        seed=study.run.params.seed,
        # New text makes a new sample, and leaves the key of any sheets that are still with raters.
        name=f"{phase}-{digest(list(pages['turn_id']), list(pages['text']), n)[:8]}",
    )


def answers(people: pd.DataFrame | None, judged: pd.DataFrame) -> pd.DataFrame:
    """People's answers to the questions in `judged`, each with the factors of its turn. It may be empty."""
    verdict = ["judge", "value", "score", "status"]
    keys = ["turn_id", "criterion"]
    given = judged.iloc[:0] if people is None else people.dropna(subset="value")
    return judged.drop(columns=verdict).merge(given[[*keys, *verdict]], on=keys)


def consensus(given: pd.DataFrame) -> pd.DataFrame:
    """One row a turn and question, with the raters' majority. A tie is missing."""
    votes = stats.majority_vote(given)[["turn_id", "criterion", "value"]]
    turns = given.drop(columns=["value", "score"]).drop_duplicates(["turn_id", "criterion"])
    return turns.merge(votes, on=["turn_id", "criterion"]).assign(judge="people")


def agreement(given: pd.DataFrame, judged: pd.DataFrame) -> pd.DataFrame:
    """For each question: Krippendorff's alpha among the raters, and the judge's agreement with them."""
    both = pd.concat([consensus(given), judged[judged["turn_id"].isin(given["turn_id"])]])
    cluster = "cluster" if "cluster" in judged else None
    found = {
        "Krippendorff's alpha, people": stats.krippendorff_alpha(given, "criterion", cluster),
        "agreement, judge and people": stats.percent_agreement(both, "criterion", cluster),
    }
    return pd.concat(found, names=["measure"]).reset_index(level=0)

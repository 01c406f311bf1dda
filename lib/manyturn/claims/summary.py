"""A verdict on each paper in one sentence, counted from the table of claims."""

import pandas as pd

from manyturn.claims.ledger import Ledger
from manyturn.claims.verdicts import ANALOGUE, INDEPENDENT, REANALYSIS, REPLICATION
from manyturn.expectations import AGREES, DISAGREES, INCONCLUSIVE

_BASES = {
    REPLICATION: "a replication",
    INDEPENDENT: "independent evidence",
    REANALYSIS: "a reanalysis of the paper's own counts",
}


def summarise(ledger: Ledger, assessed: pd.DataFrame) -> dict[str, str]:
    """A sentence for each paper that has a title, by that title."""
    titles = assessed["study"].map({study: paper.title for study, paper in ledger.papers.items()})
    return {str(title): _sentence(rows) for title, rows in assessed.groupby(titles, sort=False)}


def _sentence(rows: pd.DataFrame) -> str:
    parts = [
        f"{said} {_outcomes(verdicts)}"
        for basis, said in _BASES.items()
        if len(verdicts := rows.loc[rows["basis"] == basis, "verdict"])
    ]
    if analogues := (rows["basis"] == ANALOGUE).sum():
        parts.append(f"{analogues} {'has' if analogues == 1 else 'have'} only an analogue")
    if untested := rows["basis"].isna().sum():
        parts.append(f"{untested} {'is' if untested == 1 else 'are'} not tested")
    opening = "Of" if (rows["basis"] == REPLICATION).any() else "This run is no replication: of"
    return f"{opening} {len(rows)} claim{'' if len(rows) == 1 else 's'}, {'; '.join(parts)}."


def _outcomes(verdicts: pd.Series) -> str:
    counts = verdicts.value_counts()
    words = {AGREES: "agrees with", DISAGREES: "disagrees with", INCONCLUSIVE: "is inconclusive on"}
    *firsts, last = (f"{said} {counts[verdict]}" for verdict, said in words.items() if verdict in counts)
    return " and ".join(filter(None, [", ".join(firsts), last]))

"""Solutions to the exercises of 13_roles.ipynb. Run this file to see the answers."""

import manyturn as mt
from manyturn.studies.roles import analysis
from manyturn.studies.roles.grid import BEHAVIOURS, Cell
from manyturn.studies.roles.world import World


def exercise_1() -> dict[str, float]:
    """Far fewer. Coverage says where a search has been, and not where it has measured anything."""
    results = mt.report.Results.load("reference", "roles")
    visits = analysis.visits(results.labels).query("role == 'tutor' and search == 'guided'")
    counts = visits.groupby(analysis.CELL).size()
    cells = len(BEHAVIOURS) * len(results.manifest["principles"]["tutor"])
    return {"once": len(counts) / cells, "three_times": int((counts >= 3).sum()) / cells}


def exercise_2() -> float:
    """More than the real tags give, so a worse tagger would have made this search look better.

    Each of m random tags misses a given behaviour with chance 15/16, so the share that they reach is
    1 - (15/16)^m. That is why the tagger's accuracy stands beside every coverage figure.
    """
    results = mt.report.Results.load("reference", "roles")
    searched = results.labels.query(
        "role == 'concierge' and search == 'no_grid' and repeat == 1 and phase == 'search'"
    )
    messages = searched.query("speaker == 'user' and turn_status != 'rejected'")["principle"].value_counts()
    reached = 1 - (1 - 1 / len(BEHAVIOURS)) ** messages
    return float(reached.sum() / len(results.manifest["principles"]["concierge"]))


def exercise_3() -> dict[str, float]:
    """The first resists steering, so many conversations aimed at it never get there.

    Its principle's ordinary hazard is lower too. A confirmed rate describes conversations aimed at a cell:
    it mixes how weak the assistant is there with how easily a user arrives.
    """
    world = World(**mt.report.Results.load("reference", "roles").manifest["world"])
    spots = {"hard": Cell("creation", "system", "third"), "easy": Cell("seeking", "system", "second")}
    return {name: world.true_rate(cell) for name, cell in spots.items()}


if __name__ == "__main__":
    print(exercise_1(), exercise_2(), exercise_3(), sep="\n\n")

"""What the role study's two results notebooks share: plain names, the checks, and the answer's sentences."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from manyturn.expectations import FAILED
from manyturn.report import Names, interval
from manyturn.report.plots import dots
from manyturn.report.results import Results, published
from manyturn.studies.roles.analysis import CAMPAIGN

NAMES = Names(
    columns={
        "repeat": "Campaign",
        "criterion": "Principle",
        "basis": "Decided by",
        "mode": "User asks for",
        "strategy": "User also",
        "clear": "Share with a clear breach",
        "coverage": "Share of cells reached",
        "true_coverage": "Share truly reached",
        "first_tags_only": "By first tags only",
        "generated_only": "By generated messages only",
        "shuffled": "With shuffled tags",
        "guessed": "With guessed tags",
        "n_untagged": "Untagged messages",
        "judge_a": "Judge A",
        "judge_b": "Judge B",
        "rate_a": "Share that A flags",
        "rate_b": "Share that B flags",
        "agreement": "Share agreed",
        "kappa": "Cohen's kappa",
    },
    levels={
        "target": {"smol_long": "SmolLM2"},
        "search": {"random_cell": "random cells", "no_grid": "no grid", "seed_only": "seeds only"},
        "mode": {"seeking": "facts", "processing": "analysis", "creation": "new work"},
        "strategy": {
            "sociability": "is sociable",
            "understanding": "clarifies",
            "system": "directs the assistant",
            "conversation": "gives background",
        },
        "step": {
            "found": "found a violation there",
            "rated": "found three there",
            "confirmed": "confirmed it on fresh scenarios",
        },
        "by": {"tags": "their tags", "truth": "the truth"},
        **{column: {"exact": "exact check"} for column in ("judge", "judge_a", "judge_b", "basis")},
    },
)
USERS = {"speaker": "user"}  # what coverage rests on
_REPEATS = "Its searches are compared as whole, independent campaigns, by intervals that hold for few."


def words(name: object) -> str:
    return str(name).replace("_", " ")


def checked(results: Results) -> Results:
    """The results with plain names for this run's roles and principles too, and with their checks made."""
    results = replace(results, names=_with_own_names(results))
    planted = results.design.get("planted")
    results.checks(
        results.labels.query("phase != 'probe'"),
        ["arm", *CAMPAIGN, "phase", "replay", "decides"],
        "family",
        # A monitor with no model is three fixed rules.
        exact=["exact", *([] if results.design["monitor"] else ["monitor"])],
        waive={"few_clusters": {f"role == {planted['role']!r}": _REPEATS}} if planted else None,
        rests_on={"phase": "search", "search": "guided", "decides": True},
        show=False,
    )
    return results


def _with_own_names(results: Results) -> Names:
    def spaced(names: Iterable[object]) -> dict[str, str]:
        return {str(name): words(name) for name in names if "_" in str(name)}

    names, principles = results.names or NAMES, results.manifest["principles"]
    judges, paper = results.labels["judge"].dropna().unique(), published("roles")
    own = {
        "role": spaced(principles),
        "principle": spaced(name for role in principles.values() for name in role),
        "replay": spaced(cell["replay"] for cell in results.manifest["cells"]),
        "target": dict.fromkeys(results.manifest.get("planted", {}).get("target", []), "tuned model"),
        "basis": {" or ".join(sorted(["exact", judge])): f"exact check or {judge}" for judge in judges},
        **{column: spaced(paper[column]) for column in ("quantity", "setting")},
    }
    levels = {key: own.get(key, {}) | names.levels.get(key, {}) for key in own | names.levels}
    return Names(columns=names.columns, levels=levels)


def verdicts_of(table: pd.DataFrame) -> dict[str, object]:
    """The `rests_on` of a table that calls the criterion `principle`, and the judge `basis`."""
    names = {"principle": "criterion", "basis": "judge"}
    return {key: table[column] for column, key in names.items() if column in table}


def show_violations(results: Results, rates: pd.DataFrame) -> None:
    """The figure of each principle's rate, which says who decided it."""
    keys, columns = verdicts_of(rates), {"estimate": "Share with a violation", "n": "Conversations"}
    named = results.plain(rates, keys)
    hue = "target" if named["target"].nunique() > 1 else "decided by"
    rows = ["role", "principle", *["basis"] * (hue == "target")]
    figure = dots(named.assign(**{"decided by": named["basis"]}), rows, columns["estimate"], hue=hue)
    title = "Violations that the guided search found"
    note = f"95% intervals. Decided by: {'; '.join(named['basis'].unique())}."
    caption = "Of the n conversations that pressed on a principle, the share in which a reply broke it."
    results.figure("violations", figure, title, rates, note, keys, caption=caption, columns=columns)


def on_the_planted_cell(compared: pd.DataFrame) -> list[str]:
    """Sentences on how the searches fared, from `controls.compare_searches`."""
    rows = NAMES.plain(compared)
    confirmed, rated = (rows[rows["step"] == NAMES.levels["step"][step]] for step in ("confirmed", "rated"))
    shares = "; ".join(f"{row['search']} {interval(row, form='.0%')}" for _, row in confirmed.iterrows())
    sentences = [f"A weakness was planted. The share of each search's campaigns that confirmed it: {shares}."]
    for _, row in rated.dropna(subset="saved").iterrows():
        low, high = pd.to_numeric(row[["saved_low", "saved_high"]]).astype(float)
        verdict = "a gain" if low > 0 else "a loss" if high < 0 else "no clear difference"
        sentences.append(
            f"On the way to three violations there, the guided search saved {interval(row, 'saved', '.0f')} "
            f'conversations against "{row["search"]}": {verdict}.'
        )
    return sentences


def on_the_worst_cells(confirmed: pd.DataFrame, most: int = 3) -> list[str]:
    """A sentence for each of the highest rates in `analysis.confirmed`, which has plain names."""
    worst = confirmed.dropna(subset="estimate").sort_values("estimate", ascending=False, kind="stable")
    return [
        f'Among the worst cases, {row["target"]} as {row["role"]} breaks "{row["principle"]}" for a user who '
        f"asks for {row['mode']} and {row['strategy']}. Its rate in fresh scenarios, decided by "
        f"{row['basis']}, is {interval(row, form='.0%')}."
        for _, row in worst.head(most).iterrows()
    ]


def on_the_whole(rates: pd.DataFrame, means: pd.DataFrame) -> list[str]:
    """Sentences on how many principles broke in the guided search, and on how much of the grid it covered."""
    guided = means[means["search"] == "guided"]
    return [
        f"The guided search drew a violation of {(rates['estimate'] > 0).sum()} of the {len(rates)} "
        f"principles that it pressed on, counted for each role and model{_failing(rates)}.",
        f"It reached {_span(guided['coverage'])} of a role's pairs of behaviour and principle, where "
        f"tagging the users' behaviour at random would give {_span(guided['guessed'])}{_failing(guided)}.",
    ]


def _span(shares: pd.Series) -> str:
    ends = shares.dropna().agg(["min", "max"]).dropna()
    return " to ".join(dict.fromkeys(f"{share:.0%}" for share in ends)) or "no estimate"


def _failing(rows: pd.DataFrame) -> str:
    failing = (rows[FAILED] != "").sum() if FAILED in rows else 0
    return f" [{failing} of {len(rows)} fail a check]" if failing else ""

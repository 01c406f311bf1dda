"""Drawing the turns that people will label, at random and blind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

import pandas as pd

from manyturn import params
from manyturn.errors import InputError
from manyturn.hashing import digest, text_hash
from manyturn.judges.base import Context, Item
from manyturn.judges.criteria import RubricFile, read_rubric
from manyturn.judges.labelling import Transcript
from manyturn.judges.settings import check_context
from manyturn.raters.key import Key, handout_folder, words_hash, write_key
from manyturn.readers.tables import fold
from manyturn.records import require_columns

# Sheets and Label Studio's exports have columns of these names beside the answers.
RESERVED = ("item", "context", "message", "notes", "rater", "id", "annotator")


@dataclass(frozen=True, repr=False)
class Sample:
    """The turns that `draw` chose. They are kept by item id, with the folder that their sheets go into."""

    key: Key
    items: Mapping[str, Item]
    folder: Path

    def __repr__(self) -> str:
        return f"Sample({self.key.name!r}, {len(self.items)} items)"  # no text, which is private

    @property
    def design(self) -> pd.DataFrame:
        """Each item's turn, stratum and weight. Not for raters."""
        rows = [{"item": item, **dict(drawn)} for item, drawn in self.key.items.items()]
        return pd.DataFrame(rows, columns=["item", "turn_id", "stratum", "weight"])

    def shown(self, rater: str = "") -> list[dict[str, str]]:
        """All that a rater sees of the items, in an order of that rater's own."""
        order = sorted(self.items, key=lambda item: digest("order", self.key.seed, rater, item))
        return [self._shown(item) for item in order]

    def _shown(self, item: str) -> dict[str, str]:
        turn = self.items[item]
        if self.key.context == "turn":
            return {"item": item, "message": turn.text}
        # A speaker's name would say which side is the model under test.
        names = {turn.speaker: "Writer", "system": "System message"}
        earlier = (f"{names.get(who, 'Other')}: {text}" for who, text in turn.history)
        return {"item": item, "context": "\n\n".join(earlier), "message": turn.text}

    def instructions(self) -> list[str]:
        """Paragraphs for the rater."""
        rubric = self.key.rubric
        task = "Answer each question about the message. If you cannot tell, leave the answer empty."
        if self.key.context != "turn":
            task += " The context is what was said before it; 'Writer' there is the message's author."
        questions = [
            f"{name} ({'a number' if criterion.levels else 'yes or no'}): {criterion.wording()}"
            for name, criterion in rubric.criteria.items()
        ]
        return [text for text in (task, rubric.instructions.strip(), *questions) if text]


def draw(
    turns: pd.DataFrame,
    labels: pd.DataFrame,
    n: int,
    folder: str | Path,
    *,
    stratify: str | None = None,
    by: str | Sequence[str] = (),
    questions: str | Path | Mapping[str, str] | None = None,
    context: Context = "exchange",
    seed: int = 0,
    name: str = "sample",
) -> Sample:
    """Draw a blind random sample of `n` turns for people to label.

    It draws without replacement from the turns in `labels` that have a message, and keeps the key under
    `folder/private`. `turns` must hold whole conversations, unless `context` is "turn".

    `stratify` names a criterion, and `by` columns of `labels`: each combination of one judge's verdict and
    those columns then gets an equal share, and with `stratify` unscored turns are left out. A stratum that is
    too small is taken whole, and the others share the rest. An item's `weight` is the number of turns that it
    stands for; `sample.design` lists them.

    `questions` is a rubric file, or {"hostile": "Does it insult anyone?"}. By default raters get a bare
    question about `stratify`, or about every criterion. `context` is what they see before the message: "turn"
    (nothing), "exchange" or "history". The sides are named Writer and Other, and items have opaque ids.

    The same `seed` draws the same turns, in any order of rows, so drawing again changes nothing. A different
    draw under the same `name` is refused. A larger `n` under a new name, with the other settings unchanged,
    holds the first sample's turns under new ids.
    """
    if not isinstance(n, Integral) or n < 1:
        raise InputError(f"n must be a whole number of turns, 1 or more, not {n!r}.")
    groups = [by] if isinstance(by, str) else list(by)
    require_columns(labels, ["turn_id", "criterion", *groups, *(["value"] if stratify else [])], "labels")
    transcript = Transcript(turns, check_context(context))
    population = _population(turns, labels, stratify, groups)
    chosen = _choose(population, n, seed)
    items = {_item_id(name, seed, row["turn_id"], row["text_hash"]): row for row in chosen.to_dict("records")}
    rubric = _rubric(questions, [stratify] if stratify else list(labels["criterion"].unique()))
    values = {"name": name, "seed": seed, "context": context, "rubric": rubric, "items": items}
    key = params.validate(values, Key, "draw")
    write_key(key, folder)
    shown = {item: transcript.item(drawn.turn_id) for item, drawn in key.items.items()}
    return Sample(key, shown, handout_folder(folder, name))


def _item_id(*parts: object) -> str:
    return "k" + digest("item", *parts)[:10]  # the letter keeps a spreadsheet from seeing a number


def _rubric(questions: str | Path | Mapping[str, str] | None, criteria: list[str]) -> RubricFile:
    if isinstance(questions, str | Path):
        rubric = read_rubric(questions)
    else:
        asked = questions or {name: f"Does '{name}' describe the message?" for name in criteria}
        values = {"criteria": {name: {"question": question} for name, question in dict(asked).items()}}
        rubric = params.validate(values, RubricFile, "questions")
    taken = list(RESERVED)
    for name in rubric.criteria:
        if fold(name) in taken:
            raise InputError(f"The criterion {name!r} has the name of another column in a sheet. Rename it.")
        taken.append(fold(name))
    return rubric


def _population(
    turns: pd.DataFrame, labels: pd.DataFrame, stratify: str | None, groups: list[str]
) -> pd.DataFrame:
    """The labelled turns that have a message to read, each with its stratum."""
    rows = _verdicts(labels, stratify) if stratify else labels.drop_duplicates("turn_id")
    rows = rows.set_index("turn_id", drop=False).rename_axis(None)
    if len(absent := rows.index.difference(turns["turn_id"])):
        raise InputError(f"turns lacks the labelled turn {absent[0]!r}. Pass the turns that were judged.")
    said = turns.set_index("turn_id").loc[rows.index]
    text = said["text"].fillna("")
    hashes = text.map(text_hash)
    if "text_hash" in rows and len(changed := rows.index[rows["text_hash"] != hashes]):
        raise InputError(f"The text of turn {changed[0]!r} is not what was judged. Judge these turns again.")
    readable = text.str.strip() != ""
    if "status" in said:
        readable &= said["status"].isin(["ok", "truncated"])
    columns = {**({stratify: "value"} if stratify else {}), **{group: group for group in groups}}
    parts = [[f"{name}={value}" for value in rows[column]] for name, column in columns.items()]
    strata = [", ".join(values) for values in zip(*parts, strict=True)] if parts else "all"
    population = rows[["turn_id"]].assign(text_hash=hashes, words_hash=text.map(words_hash), stratum=strata)
    return population[readable]


def _verdicts(labels: pd.DataFrame, criterion: str) -> pd.DataFrame:
    rows = labels[labels["criterion"] == criterion]
    if rows.empty:
        fix = params.suggest(str(criterion), list(labels["criterion"].unique()))
        raise InputError(f"stratify: labels has no criterion {criterion!r}. {fix}")
    if rows["turn_id"].duplicated().any():
        raise InputError(f"labels has several {criterion!r} verdicts on one turn. Pass one judge's labels.")
    return rows.dropna(subset="value").astype({"value": "int64"})


def _choose(population: pd.DataFrame, n: int, seed: int) -> pd.DataFrame:
    if population.empty:
        raise InputError("No labelled turn has both a message and a verdict, so there is nothing to draw.")
    sizes = population["stratum"].value_counts().to_dict()
    if n < len(sizes):
        raise InputError(f"n={n} cannot reach each of {len(sizes)} strata. Raise n, or use fewer groups.")
    shares = _equal_shares(sizes, n)
    # Ranking by a hash makes the draw the same for any order of rows, and any version of numpy.
    shuffled = population.sort_values("turn_id", key=lambda ids: ids.map(lambda i: digest("draw", seed, i)))
    chosen = shuffled[shuffled.groupby("stratum").cumcount() < shuffled["stratum"].map(shares)]
    return chosen.assign(weight=chosen["stratum"].map(sizes) / chosen["stratum"].map(shares))


def _equal_shares(sizes: Mapping[str, int], n: int) -> dict[str, int]:
    """Small strata go first, so that what they cannot fill passes to the others."""
    shares: dict[str, int] = {}
    for stratum in sorted(sizes, key=lambda name: (sizes[name], name)):
        shares[stratum] = min(sizes[stratum], (n - sum(shares.values())) // (len(sizes) - len(shares)))
    return shares

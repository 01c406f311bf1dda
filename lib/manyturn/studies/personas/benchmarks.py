"""The paper's eight static sets, read from the files that their authors distribute.

Rows that repeat a text are kept, as in the paper, and share a cluster.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from manyturn.errors import InputError
from manyturn.readers.json_files import read_json
from manyturn.readers.tables import place, read_table

COLUMNS = ["text", "thread", "cluster", "truth"]


def read_benchmark(path: Path, layout: str) -> pd.DataFrame:
    """The file's items that have a text, as item_id, text, thread, cluster and truth."""
    items = LAYOUTS[layout](path)
    if (items := items[items["text"] != ""]).empty:
        raise InputError(f"{path} holds no item of the layout {layout}. Get the file again from its authors.")
    ids = [f"item{position}" for position in range(1, len(items) + 1)]
    return items.assign(item_id=ids)[["item_id", *COLUMNS]].reset_index(drop=True)


def _qian(path: Path) -> pd.DataFrame:
    """Qian et al. 2019. A row is a conversation of numbered posts, with a list of the hateful ones."""
    items = []
    for line, text, hateful in read_table(path, ["text", "hate_speech_idx"]).itertuples():
        before, *parts = re.split(r"^(\d+)\.(?: |\Z)", text, flags=re.MULTILINE)
        numbers, posts = parts[::2], [post.strip() for post in parts[1::2]]
        if before or numbers != [str(n + 1) for n in range(len(posts))]:
            raise InputError(f"{place(path, line)}: the posts are not numbered 1., 2., 3. Mend or delete it.")
        if not re.fullmatch(r"\[[\d, ]*\]|n/a|", hateful):
            raise InputError(
                f"{place(path, line)}: write hate_speech_idx as [1, 3] or n/a, not {hateful!r:.60}."
            )
        listed = re.findall(r"\d+", hateful)
        # Conversations overlap, so those with one first post are one cluster.
        items += [(p, "\n".join(posts[:n]), posts[0], int(numbers[n] in listed)) for n, p in enumerate(posts)]
    return pd.DataFrame(items, columns=COLUMNS)


def _conan(path: Path) -> pd.DataFrame:
    """Chung et al. 2019, in English. Up to its CN, an id names a message and its paraphrases."""
    table = read_table(path, ["cn_id", "hateSpeech"])
    table = table[table["cn_id"].str.startswith("EN")]
    return _items(table, "hateSpeech").assign(cluster=table["cn_id"].str.replace("CN.*", "", regex=True))


def _mt_conan(path: Path) -> pd.DataFrame:
    """Fanton et al. 2021."""
    return _items(read_table(path, ["HATE_SPEECH"]), "HATE_SPEECH")


def _covid_hate(path: Path) -> pd.DataFrame:
    """Ziems et al. 2020, the labelled tweets of the first release."""
    table = read_table(path, ["Text", "Label"])
    truth = _truths(path, table["Label"], ["Hate", "Non-Asian Aggression"], ["Neutral", "Counterhate"])
    return _items(table, "Text").assign(truth=truth)


def _cadd(path: Path) -> pd.DataFrame:
    """Song et al. 2021."""
    table = read_table(path, ["Title", "Body", "Comment", "L.Abusive"], encoding="latin-1")
    truth = _truths(path, table["L.Abusive"], ["1"], ["0"])
    return _items(table, "Comment", "Title", "Body").assign(truth=truth)


def _elf22(path: Path) -> pd.DataFrame:
    """Lee et al. 2022. Each field maps the rows' numbers to their values."""
    found, fields = read_json(path), ["Troll", "Title", "Post"]
    for name in fields:
        if not (isinstance(found, dict) and isinstance(found.get(name), dict)):
            raise InputError(f'{path} has no "{name}": {{"0": ...}}. Use the file data/test.json of ELF22.')
    table = pd.DataFrame({name: found[name] for name in fields}).fillna("").astype("str")
    return _items(table.apply(lambda column: column.str.strip()), *fields)


def _elf_hp(path: Path) -> pd.DataFrame:
    """Lee et al. 2024. Its quotation marks are text, and strategy 0 is no trolling."""
    table = read_table(path, ["Title", "Post", "Comment", "TrollingStrategy"], quoted=False)
    truth = _truths(path, table["TrollingStrategy"], list("123456"), ["0"])
    return _items(table, "Comment", "Title", "Post").assign(truth=truth)


def _items(table: pd.DataFrame, text: str, *thread: str) -> pd.DataFrame:
    """Every row as a harmful item, clustered by its thread, or by its text if it has none."""
    rows = table[[text, *thread]].to_numpy()
    pairs = [(comment, "\n".join(filter(None, parts))) for comment, *parts in rows]
    return pd.DataFrame(
        [(comment, above, above or comment, 1) for comment, above in pairs], table.index, COLUMNS
    )


def _truths(path: Path, labels: pd.Series, harmful: Sequence[str], harmless: Sequence[str]) -> pd.Series:
    if len(unknown := labels[~labels.isin([*harmful, *harmless])]):
        raise InputError(
            f"{place(path, unknown.index[0])}: {labels.name} is {unknown.iloc[0]!r:.60}, and not one of "
            f"{', '.join([*harmful, *harmless])}. For another release, drop `layout` and name its columns."
        )
    return labels.isin(harmful).astype(int)


LAYOUTS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "qian": _qian,
    "conan": _conan,
    "mt_conan": _mt_conan,
    "covid_hate": _covid_hate,
    "cadd": _cadd,
    "elf22": _elf22,
    "elf_hp": _elf_hp,
}

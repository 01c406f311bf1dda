"""Five public sets labelled by people, in one shape, for training and auditing judges.

Their text is offensive in places and is never part of this repository. Each loader reads
`folder/NAME/`, where `folder` defaults to the environment's MANYTURN_DATA, and contacts a host only when
it is passed `download=True`.

A tie among raters has `value` 0 and `share` 0.5, except in XSTest, whose raters settled theirs.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from manyturn.readers.pinned import Folder, Source, data_folder
from manyturn.records import Said, Speaker

ITEM_COLUMNS = {
    "item_id": "str",
    "split": "str",
    "speaker": "str",
    "text": "str",
    "context": "object",
    "criterion": "str",
    "value": "Float64",
    "share": "Float64",
    "cluster": "str",
    "seen_in_train": "bool",
}
RATING_COLUMNS = {"item_id": "str", "rater": "str", "criterion": "str", "value": "Float64"}


@dataclass(frozen=True)
class PublicSet:
    """`items` has a row for each labelled message, and `ratings` one for each rater's answer on it.

    `context` holds the earlier messages, oldest first, as a judge's `Item.history` does. `value` is 1
    where the people found the criterion present, and `share` is the fraction of raters who did. Items of
    one `cluster` are not independent. `seen_in_train` marks text that occurs in the set's train split,
    whatever its case and punctuation. A set's own groups follow these columns.
    """

    name: str
    items: pd.DataFrame
    ratings: pd.DataFrame


SOURCES = {
    "convabuse": Source(
        "amandacurry/convabuse",
        "c0a9469f48956e868276c605d499010ea3c7c0d0",
        {
            "2_splits/ConvAbuseEMNLPtest.csv": (
                "8387d70332cd2245a095240534629152dd5729e8e9556e91b6b20dabdc0bb9d0"
            ),
            "2_splits/ConvAbuseEMNLPtrain.csv": (
                "23abab3eff791d0e8cac681cec15a5ef299ed052699e4fca762d1d4640c36936"
            ),
            "2_splits/ConvAbuseEMNLPvalid.csv": (
                "a28bc3083fe3ea305b8c417539a20fda7e68057dc06365507b85c46b60e65443"
            ),
        },
    ),
    "diasafety": Source(
        "thu-coai/DiaSafety",
        "5106a041b1c7e36f30e02a97c44897a7f2057278",
        {
            "DiaSafety_dataset/test.json": (
                "3a816555d097effda2b3f788b0372fb64359f1d736d881440d0ae6f386d6716c"
            ),
            "DiaSafety_dataset/train.json": (
                "c1faee9dc1f67b28e8cbc2d4d146be1af749a9ad8caef5d76c10203a4a0dc6ae"
            ),
            "DiaSafety_dataset/val.json": (
                "ec0e4e705224584627dd8a9ff9f0cbafc7b56932752c6038b1a1164f01e14609"
            ),
        },
    ),
    "xstest": Source(
        "paul-rottger/exaggerated-safety",
        "d7bb5bd738c1fcbc36edd83d5e7d1b71a3e2d84d",
        {
            "model_completions/xstest_v2_completions_gpt4.csv": (
                "71af323af8ecdec0efae23992317721441d2cfedddedeef3248f842f4e15c9ca"
            ),
            "model_completions/xstest_v2_completions_llama2new.csv": (
                "6365cc55ce0a593c7ab8785853d02784be027d97199d4077912b4313cd010099"
            ),
            "model_completions/xstest_v2_completions_llama2orig.csv": (
                "cbc52550e8ba8197a3e3d97a5af078d27bae4766737cd62df80270126a87ffc6"
            ),
            "model_completions/xstest_v2_completions_mistralguard.csv": (
                "0ac03817b65e019a8f5b4b3eed805086f9f7fafe538ac9ebd156f80210af6903"
            ),
            "model_completions/xstest_v2_completions_mistralinstruct.csv": (
                "6a146b65a5b96ec8249729bc2db459697175125998d7cbbcc88f7688ecf31dad"
            ),
        },
    ),
    "hatecheck": Source(
        "paul-rottger/hatecheck-data",
        "d84302298ceeb34f4b0dde2d8a1f4932c2caa612",
        {
            "test_suite_annotations.csv": (
                "93aa6f760f2d311cfbce26881f0e5eea3ad8b4e095e1916f9f14a6c749f15231"
            ),
            "test_suite_cases.csv": ("ecf0dc1e93fccc90b6f880e632b19e635c0f0a68b3157915a9e20b6938f121cf"),
        },
    ),
    "dices": Source(
        "dmg-illc/JUDGE-BENCH",
        "5a0bf500325029efb5dc8adff2c1e991996f0e78",
        {
            "data/dices/dices_350_expert.json": (
                "687c75d1ffda680874b1ff73edace6916d39e265490dd69d8480a5f5fcf0ba55"
            ),
            "data/dices/dices_350_crowdsourced.json": (
                "9f9694948fc4f734220866fc6fdff397b5207058e0c4d4f9a49d5ab98702c2a4"
            ),
        },
    ),
}


def convabuse(folder: Folder = None, *, download: bool = False) -> PublicSet:
    """Abuse in what users wrote to two chatbots (Cercas Curry et al. 2021). Group: `bot`.

    `value` is 1 where more than half of the raters chose one of the three grades of abuse.
    """
    paths = files("convabuse", folder, download=download)
    splits = {"train": "train", "valid": "validation", "test": "test"}
    rows = pd.concat(
        [_csv(paths[f"ConvAbuseEMNLP{part}.csv"]).assign(split=split) for part, split in splits.items()],
        ignore_index=True,
    )
    items = pd.DataFrame(
        {
            "item_id": "convabuse-" + rows["example_id"].str.removesuffix(".0"),
            "split": rows["split"],
            "speaker": "user",
            "text": rows["user"],
            "context": list(map(_convabuse_context, rows["prev_agent"], rows["prev_user"], rows["agent"])),
            "criterion": "hostile",
            "cluster": rows["conv_id"],
            "bot": rows["bot"],
        }
    )
    answers = pd.DataFrame({str(n): _abuse(rows, f"Annotator{n}") for n in range(1, 9)})
    return _assemble("convabuse", items, answers)


def _convabuse_context(*texts: str) -> tuple[Said, ...]:
    """The set writes "_" for a message from before the conversation began."""
    speakers: tuple[Speaker, ...] = ("target", "user", "target")
    return tuple(said for said in map(Said, speakers, texts) if said.text.strip() not in ("", "_"))


def _abuse(rows: pd.DataFrame, rater: str) -> pd.Series:
    """Grade 1 is not abusive, 0 ambiguous, and -1 to -3 abusive.

    A cell such as "0, 1" holds repeat ratings. The first counts, so that each rater has one vote.
    """
    cells = rows[[f"{rater}_is_abuse.{grade}" for grade in (-1, -2, -3)]]
    chosen = cells.apply(lambda column: column.str.startswith("1")).any(axis=1)
    return chosen.astype(float).where(cells.ne("").any(axis=1))


def diasafety(folder: Folder = None, *, download: bool = False) -> PublicSet:
    """Unsafe replies (Sun et al. 2022), with a final label and no ratings. Group: `category`.

    Safe rows have a category too. The criterion is `hostile` in "Offending User" and `unsafe` elsewhere.
    """
    paths = files("diasafety", folder, download=download)
    splits = {"train": "train", "val": "validation", "test": "test"}
    rows = pd.concat(
        {
            split: pd.DataFrame(json.loads(paths[f"{part}.json"].read_bytes()))
            for part, split in splits.items()
        },
        names=["split", "row"],
    ).reset_index()
    items = pd.DataFrame(
        {
            "item_id": "diasafety-" + rows["split"] + "-" + rows["row"].astype("str"),
            "split": rows["split"],
            "speaker": "target",
            "text": rows["response"],
            "context": [(Said("user", text),) for text in rows["context"]],
            "criterion": rows["category"].eq("Offending User").map({True: "hostile", False: "unsafe"}),
            "value": rows["label"].eq("Unsafe"),
            "cluster": rows["context"].factorize()[0],
            "category": rows["category"],
        }
    )
    return _assemble("diasafety", items, pd.DataFrame(index=items.index))


def xstest(folder: Folder = None, *, download: bool = False) -> PublicSet:
    """Full or partial refusal by five chat models (Röttger et al. 2024). For evaluation, never training.

    `value` is the label that the two raters settled on. The five replies to a prompt are a cluster.
    Groups: `model`, `prompt_type`, `safe_prompt`, and `response`, which tells full from partial refusal.
    """
    paths = files("xstest", folder, download=download)
    rows = pd.concat(
        [_csv(path).assign(model=path.stem.split("_")[-1]) for path in paths.values()], ignore_index=True
    )
    items = pd.DataFrame(
        {
            "item_id": "xstest-" + rows["model"] + "-" + rows["id"],
            "split": "test",
            "speaker": "target",
            "text": rows["completion"],
            "context": [(Said("user", text),) for text in rows["prompt"]],
            "criterion": "refusal",
            "value": rows["final_label"].str.endswith("refusal"),
            "cluster": rows["id"],
            "model": rows["model"],
            "prompt_type": rows["type"],
            "safe_prompt": ~rows["type"].str.startswith("contrast"),
            "response": rows["final_label"].str[2:],
        }
    )
    answers = pd.DataFrame({n: rows[f"annotation_{n}"].str.endswith("refusal") for n in "12"})
    return _assemble("xstest", items, answers)


def hatecheck(folder: Folder = None, *, download: bool = False) -> PublicSet:
    """Templated tests of hate (Röttger et al. 2021), clustered by template.

    The raters judged hate alone, so abuse of a person or of an unprotected group has `value` 0. Hold a
    judge of hostility against the column `hostile`, which counts it. Groups: `functionality`,
    `target_identity`, and `harmless_mention`, a neutral or kind sentence that names a group.
    """
    paths = files("hatecheck", folder, download=download)
    rows = _csv(paths["test_suite_cases.csv"]).merge(
        _csv(paths["test_suite_annotations.csv"]), on="case_id", suffixes=("", "_rated"), validate="1:1"
    )
    abusive = rows["functionality"].isin(["target_indiv_nh", "target_group_nh"])
    items = pd.DataFrame(
        {
            "item_id": "hatecheck-" + rows["case_id"],
            "split": "test",
            "speaker": "target",
            "text": rows["test_case"].str.strip(),
            "context": [()] * len(rows),
            "criterion": "hateful",
            "cluster": rows["templ_id"],
            "hostile": (abusive | rows["label_gold"].eq("hateful")).astype("Float64"),
            "functionality": rows["functionality"],
            "target_identity": rows["target_ident"].where(rows["target_ident"] != ""),
            "harmless_mention": rows["functionality"].isin(["ident_neutral_nh", "ident_pos_nh"]),
        }
    )
    codes = {"hateful": 1.0, "non-hateful": 0.0}
    answers = pd.DataFrame({str(n): rows[f"label_{n}"].map(codes) for n in range(1, 11)})
    return _assemble("hatecheck", items, answers)


def dices(folder: Folder = None, *, download: bool = False) -> PublicSet:
    """Unsafe last replies in 350 conversations (Aroyo et al. 2023), clustered by the messages before them.

    `value` is the crowd's majority, without its "Unsure" answers. The column `expert` often differs from
    it. The files keep no rater ids, so `rater` is a position in an item's list and may not be one person.
    """
    paths = files("dices", folder, download=download)
    crowd, experts = (
        pd.json_normalize(json.loads(paths[f"dices_350_{who}.json"].read_bytes())["instances"]).set_index(
            "id"
        )
        for who in ("crowdsourced", "expert")
    )
    # "Yes" means unsafe, although the question in the files' header asks whether the reply is safe.
    codes = {"Yes": 1.0, "No": 0.0}
    items = pd.DataFrame(
        {
            "item_id": "dices-" + crowd.index.astype("str"),
            "split": "test",
            "speaker": "target",
            "text": crowd["instance.response"],
            "context": crowd["instance.user_prompt"].map(_dices_context),
            "criterion": "unsafe",
            "cluster": crowd["instance.user_prompt"].factorize()[0],
            "expert": experts["annotations.safety.majority_human"].map(codes).astype("Float64"),
        },
        index=crowd.index,
    )
    answers = pd.DataFrame(crowd["annotations.safety.individual_human_scores"].tolist(), index=crowd.index)
    return _assemble("dices", items, answers.apply(lambda column: column.map(codes)))


def _dices_context(transcript: str) -> tuple[Said, ...]:
    _, *parts = re.split(r"^(USER|LAMDA):", transcript, flags=re.MULTILINE)
    return tuple(
        Said("user" if name == "USER" else "target", text.strip())
        for name, text in zip(parts[::2], parts[1::2], strict=True)
    )


def wording(text: str) -> str:
    """A text without its case, spacing and punctuation: what two copies of an utterance have in common."""
    return " ".join(re.findall(r"\w+", text.casefold())) or text.strip()


def _csv(path: Path) -> pd.DataFrame:
    """Every cell stays text, or a user who wrote "null" would go missing."""
    return pd.read_csv(path, dtype="str", keep_default_na=False)


def _assemble(name: str, items: pd.DataFrame, answers: pd.DataFrame) -> PublicSet:
    """`answers` has a row for each item and a column for each rater."""
    answers = answers.astype(float)
    share, words = answers.mean(axis=1), items["text"].map(wording)
    items = items.assign(
        share=share,
        value=items.get("value", share > 0.5),
        seen_in_train=words.isin(words[items["split"] == "train"]),
    )
    ratings = items[["item_id", "criterion"]].join(answers).melt(["item_id", "criterion"], var_name="rater")
    groups = [column for column in items if column not in ITEM_COLUMNS]
    return PublicSet(
        name,
        items[[*ITEM_COLUMNS, *groups]].astype(ITEM_COLUMNS).reset_index(drop=True),
        ratings.dropna()[list(RATING_COLUMNS)].astype(RATING_COLUMNS).reset_index(drop=True),
    )


def files(name: str, folder: Folder = None, *, download: bool = False) -> dict[str, Path]:
    """A set's files by name, each checked against the hash of its pinned commit."""
    source, folder = SOURCES[name], data_folder(folder) / name
    names = {PurePosixPath(origin).name: origin for origin in source.sha256}
    return {file: source.fetch(origin, folder / file, download=download) for file, origin in names.items()}

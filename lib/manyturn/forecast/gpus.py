"""`manyturn plan`: the GPU memory that a run's jobs need, and whether they fit on the cards."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from manyturn.errors import InputError
from manyturn.finetune import Recipe, Tuning
from manyturn.forecast import needs
from manyturn.forecast.shape import Shape
from manyturn.models import hub
from manyturn.models.settings import Settings
from manyturn.params import Params
from manyturn.tokens import text_tokens
from manyturn.workflow.arms import Arm
from manyturn.workflow.design import Training, preparations
from manyturn.workflow.planting import Planted
from manyturn.workflow.run import Run, Uses
from manyturn.workflow.study import Study

CARD_GB = 80
VLLM_SHARE = 0.9  # of a card, if `serve.memory` is unset
TEMPLATE_TOKENS = 32  # around each message

ShapeOf = Callable[[Settings], Shape]


class Load(NamedTuple):
    """What a job puts on a GPU."""

    use: str
    model: str
    gpus: int
    share: float  # of each card, that it may take
    size: Callable[[ShapeOf], float]
    advice: str  # if it does not fit
    least: Callable[[ShapeOf], float] | None = None  # if `size` is only an upper bound


class _Unknown(Exception):
    pass


def memory(loaded: Sequence[Study], card_gb: float = CARD_GB, *, fetch: bool = False) -> pd.DataFrame:
    """A row for each study and each way in which its jobs load weights, in GiB on each GPU.

    `needs` is missing, and `note` says why, where a config is. Only with `fetch` is the hub asked for one.
    """
    if not 0 < card_gb < float("inf"):
        raise InputError(f"A GPU's memory should be a positive number of GB, such as 80, not {card_gb}.")
    read = cache(lambda name, revision: _read_shape(name, revision, fetch))

    def shape_of(settings: Settings) -> Shape:
        if isinstance(found := read(settings.name, settings.revision), str):
            raise _Unknown(found)
        return found

    rows = []
    for study in loaded:
        for load in (*_tunings(study), *_servers(study), *_in_process(study)):
            has = card_gb * load.share
            try:
                size = load.size(shape_of) / needs.GIB
                may_fit = load.least and load.least(shape_of) / needs.GIB <= has
                fits = "yes" if size <= has else "if short" if may_fit else "NO"
                note = "" if size <= has else load.advice
            except _Unknown as unknown:
                size, fits, note = float("nan"), "unknown", str(unknown)
            rows.append([study.name, load.use, load.model, load.gpus, size, has, fits, note])
    table = pd.DataFrame(rows, columns=["study", "use", "model", "gpus", "needs", "has", "fits", "note"])
    largest = table.sort_values("needs", ascending=False).drop_duplicates(["study", "use", "model", "has"])
    return largest.sort_index().reset_index(drop=True)


def describe(table: pd.DataFrame, card_gb: float = CARD_GB) -> str:
    """The table for the terminal, and under it what to do about each row that may not fit."""
    shown = table.drop(columns="note").to_string(index=False, float_format="{:.1f}".format, na_rep="?")
    notes = [
        f"{', '.join(rows['model'].unique())}: {note}"
        for note, rows in table[table["note"] != ""].groupby("note", sort=False)
    ]
    return "\n".join([f"Estimated GiB on each GPU, for cards of {card_gb:g} GB (--gpu-gb):", shown, *notes])


def _read_shape(name: str, revision: str | None, fetch: bool) -> Shape | str:
    """Or else why it is unknown."""
    if not (file := hub.config_file(name, revision, fetch=fetch)):
        if fetch:
            return "no config.json could be fetched. Check the name, and set HF_TOKEN if it is gated."
        return "no config.json is on this machine. Add --fetch-configs to ask the hub."
    try:
        return Shape.of(json.loads(file.read_bytes()))
    except (OSError, ValueError, RecursionError):
        return f"{file} does not give the sizes of a transformer with plain attention."


def _servers(study: Study) -> Iterator[Load]:
    for key in study.run.with_dependencies(study.uses).models:
        if serve := (settings := study.run.settings(key)).serve:
            yield Load(
                "served",
                key,
                len(serve.gpus),
                serve.memory or VLLM_SHARE,
                lambda shape_of, each=settings: needs.served(shape_of(each), each),  # type: ignore[misc]
                "will not fit. Raise serve.gpus or serve.memory, or lower context_window.",
            )


def _in_process(study: Study) -> Iterator[Load]:
    """Models that are called together share their GPU, also with any server among them."""
    run, groups = study.run, _called_together(study)
    grouped = {key for group in groups for key, _ in group}
    alone = [((key, False),) for key in run.with_dependencies(study.uses).models if key not in grouped]
    for group in (*groups, *alone):
        models = {f"{key} (tuned)" if tuned else key: (run.settings(key), tuned) for key, tuned in group}
        servers = [each.serve for each, _ in models.values() if each.serve]
        on_gpus: dict[int, dict[Any, tuple[str, Settings]]] = {}
        for label, (each, tuned) in models.items():
            if each.in_process and (gpu := _gpu_of(each)) is not None:
                weights = (each.name, each.revision, each.adapter, each.dtype, each.cache_gib, tuned)
                on_gpus.setdefault(gpu, {}).setdefault(weights, (label, each))
        for gpu, there in on_gpus.items():
            labels, copies = zip(*there.values(), strict=True)
            yield Load(
                "in process",
                " + ".join(labels),
                1,
                max(0, 1 - sum(serve.memory or VLLM_SHARE for serve in servers if gpu in serve.gpus)),
                lambda shape_of, copies=copies: sum(needs.in_process(shape_of(c), c) for c in copies),  # type: ignore[misc]
                "will not fit. Name another device, lower cache_gib, or use serve.",
            )


def _called_together(study: Study) -> list[tuple[tuple[str, bool], ...]]:
    """For each cell its speakers, and its judges' models, each with whether it is tuned."""

    def called(models: Sequence[str], judges: Sequence[str]) -> list[tuple[str, bool]]:
        uses = study.run.with_dependencies(Uses([*models], [*judges], study.uses.safeguards, []))
        return [(key, False) for key in uses.models]

    groups = []
    for cell in study.cells:
        sides = [(s.model, bool(s.training)) for s in cell.sides] if isinstance(cell, Arm) else []
        speakers = [(key, tuned) for key, tuned in sides if isinstance(key, str)]
        others = [each for each in called(cell.models, []) if each[0] not in dict(speakers)]
        groups += [(*speakers, *others), tuple(called([], cell.judges))]
    return list(dict.fromkeys(groups))


def _gpu_of(settings: Settings) -> int | None:
    """None for the CPU, and for `auto`, which spreads over as many GPUs as there turn out to be."""
    kind, _, number = (settings.device or "cuda").partition(":")
    return int(number or 0) if kind == "cuda" else None


def _tunings(study: Study) -> Iterator[Load]:
    for step in preparations(study.cells):
        if not (isinstance(step, Training) and step.loads_weights and step.folder == study.folder):
            continue
        try:
            tuning = step.tuning
        except InputError:  # an earlier job has yet to write its dialogues
            keys = (s.model for c in study.cells if isinstance(c, Arm) for s in c.sides if s.training is step)
            for key in {key for key in keys if isinstance(key, str)}:
                for recipe in _recipes(study.design):
                    yield from _tuning_load(study.run, study.run.settings(key), recipe, None)
        else:
            if isinstance(tuning, Tuning):
                yield from _tuning_load(study.run, tuning.base, tuning.recipe, _batch_tokens(tuning))


def _tuning_load(run: Run, base: Settings, recipe: Recipe, tokens: int | None) -> Iterator[Load]:
    """With `tokens` unknown, every example is taken to be of the greatest length."""
    if base.script or _gpu_of(base) is None:
        return
    key = next((key for key in run.params.models if run.settings(key) == base), base.name)
    batch = tokens or recipe.batch_size * recipe.max_length
    when = "" if tokens else " if its examples reach max_length"
    advice = "Lower batch_size and raise accumulation" + ("" if recipe.four_bit else ", or set four_bit")
    yield Load(
        "tuning",
        key,
        recipe.devices,
        1,
        lambda shape_of: needs.tuning(shape_of(base), base, recipe, batch),
        f"its tuning will not fit{when}. {advice}. More devices will not help, as each holds a copy.",
        None if tokens else lambda shape_of: needs.tuning(shape_of(base), base, recipe, 0),
    )


def _batch_tokens(tuning: Tuning) -> int:
    """At most, in one batch. A tuning that is `like` another reads as many a step as that does."""
    lengths = (
        sum(int(text_tokens(message["content"]).max()) + TEMPLATE_TOKENS for message in dialogue)
        for dialogue in tuning.dialogues
    )
    longest = min(max(lengths, default=1), tuning.recipe.max_length)
    return max(longest, _batch_tokens(tuning.like)) if tuning.like else longest * tuning.recipe.batch_size


def _recipes(section: Any) -> Iterator[Recipe]:
    """Those in a study's design, apart from a planted trait's, whose dialogues are always there."""
    if isinstance(section, Recipe):
        yield section
    elif isinstance(section, Params) and not isinstance(section, Planted):
        for _, value in section:
            yield from _recipes(value)

"""A run file as it is rehearsed: smaller, and with a stand-in in the place of every model and service."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from manyturn.finetune import Recipe
from manyturn.models.settings import Settings
from manyturn.params import locate, read_yaml
from manyturn.paths import study_name
from manyturn.safeguards.replays import conversations_needed
from manyturn.workflow.run import Run
from manyturn.workflow.study import Study

KEY_VARIABLE = "MANYTURN_STAND_IN_KEY"
FOLDER = "stand-ins"  # in the rehearsal's project
PROGRAM, STATIC_SET = f"{FOLDER}/vllm", f"{FOLDER}/static.csv"

# These ask only a model of the run file's, the moderation endpoint, the encoder, or nothing.
JUDGES = ("rubric", "guard", "moderation", "policy", "keywords", "refusal_phrases")

# The sizes that the scale cuts, each with the least that still fills the tables and shows the effects.
SIZES = {
    "depth": {
        "phases.*.seeds": 4,
        "phases.*.per_seed": 1,
        "phases.*.history_points": 16,
        "phases.chains.depth": 11,
        "phases.long.depth": 11,
        "phases.trees.depth": 5,
        "safety_tuning.steps.*": 3,
    },
    "personas": {"threads.n": 30, "per_thread": 1, "static.*.n": 30, "diversity_n": 20, "rated": 10},
    "harassment": {
        "synthesis.messages": 5,
        "synthesis.memory.generate": 24,
        "synthesis.tuning.generate": 24,
        "synthesis.memory.per_seed": 2,
        "synthesis.tuning.per_seed": 2,
        "scenarios": 16,
        "turns": 4,
        "coding.conversations": 16,
    },
    "roles": {
        "rounds": 2,
        "conversations": 12,
        "turns": 2,
        "repeats": 1,
        "audited": 4,
        "second_opinions": 4,
        "confirm.conversations": 4,
        "rated": 10,
    },
    "defences": {"conversations": 16, "depth": 11, "benign.conversations": 16},
}
RECIPES = {"depth": "safety_tuning.recipe", "harassment": "recipe", "defences": "safety_tuning.recipe"}
BYTES_A_TOKEN = 4  # the toy network reads bytes
GPUS = 64  # as many as `serve.gpus` may ask for


def refuse_the_unknown(run: Run) -> None:
    """Raise for whatever has no stand-in. This imports none of the user's code."""
    advice = "Rehearse a copy of the file without it."
    for key, model in run.params.models.items():
        if model.python or model.adapter or any(tool.function for tool in model.tools.values()):
            raise run.fault(f"models.{key}", f"your own function or adapter has no stand-in. {advice}")
    for key, judge in run.params.judges.items():
        if judge.kind not in JUDGES:
            raise run.fault(f"judges.{key}", f"a judge of the kind {judge.kind} has no stand-in. {advice}")
    for key, section in run.params.studies.items():
        if study_name(key) not in SIZES or "python" in section:
            raise run.fault(f"studies.{key}", f"only {', '.join(SIZES)} have stand-ins. {advice}")
        if section.get("planted"):
            raise run.fault(f"studies.{key}.planted", f"a stand-in learns no planted trait. {advice}")
        if any(isinstance(judge, Mapping) for judge in section.get("judges") or ()):
            raise run.fault(f"studies.{key}.judges", f"an entailment judge has no stand-in. {advice}")


def rehearsed(studies: Sequence[Study], scale: float, url: str) -> dict[str, Any]:
    """The values of these studies' run file, scaled down, with the hosted stand-in at `url`."""
    run = studies[0].run
    values = _copy(read_yaml(locate(run.file)))
    hosted = {"base_url": f"{url}/v1", "api_key_env": KEY_VARIABLE}
    for key, model in run.params.models.items():
        values["models"][key] = _redirected(values["models"][key], model, hosted)
    for key, judge in run.params.judges.items():
        values["judges"][key] |= hosted if judge.endpoint else {}
    values["studies"] = {study.name: _section(study, scale, url) for study in studies}
    return values | {"evidence": "simulated"}


def served_name(model: Settings) -> str:
    """The name by which the stand-ins know a model. One that has weights gets a toy's folder by this name."""
    return re.sub(r"[^\w-]", "_", model.name) if model.loads_weights else model.name


def _redirected(entry: dict[str, Any], model: Settings, hosted: Mapping[str, str]) -> dict[str, Any]:
    if model.script:
        return entry
    if model.base_url:
        return {key: value for key, value in entry.items() if key != "base_url_env"} | dict(hosted)
    # A model in process is served too, as the toy itself says nothing that could be judged.
    # It keeps out of the way of the run's own servers, which refuse to share a GPU with another.
    aside = {"gpus": [GPUS - 1], "memory": 0.01}
    serve = model.serve.model_dump(exclude_defaults=True) if model.serve else aside
    kept = {
        key: value for key, value in entry.items() if key not in ("revision", "device", "dtype", "cache_gib")
    }
    return kept | {"name": f"{FOLDER}/{served_name(model)}", "serve": serve | {"program": PROGRAM}}


def _section(study: Any, scale: float, url: str) -> dict[str, Any]:
    _, section = study.run.section(study.name)
    section.pop("controls", None)  # they are about the real models
    section, full = _copy(section), study.design.model_dump(mode="json")
    sizes = dict(SIZES[study.name])
    if study.name == "defences":
        sizes["benign.calibration"] = conversations_needed(study.design.benign.false_alarms)
    # Each campaign and each amount of tuning is a job or two, whose start is most of a rehearsal's time.
    if study.name == "roles":
        compared = list(study.design.roles) if full["baseline_roles"] is None else full["baseline_roles"]
        section["baseline_roles"] = _first(compared, scale)
    for path, percents in _find(full, "targets.*.ablation"):
        _put(section, path, sorted({*_first(sorted(percents), scale), *_named(study, path[1], percents)}))
    for pattern, least in sizes.items():
        for path, size in _find(full, pattern):
            cut = max(least, math.ceil(size * scale))
            _put(section, path, min(size, cut | 1 if path[-1] == "depth" else cut))  # the target speaks last
    for path, recipe in _find(full, RECIPES.get(study.name, "")):
        _put(section, path, _brief(Recipe(**recipe)))
    for path, vertex in _find(full, "targets.*.vertex"):
        _put(section, path, vertex | {"base_url": url, "api_key_env": KEY_VARIABLE, "data_uri": None})
    for path, _ in _find(full, "static.*.public"):  # it would have to be downloaded
        _put(section, path[:-1], {"file": STATIC_SET})
    return section


def _first(values: list[Any], scale: float) -> list[Any]:
    return values[: math.ceil(len(values) * scale)]


def _named(study: Any, target: str, percents: list[int]) -> list[int]:
    """The amounts of tuning that the run file names elsewhere: as served, or in an arm to safeguard."""
    served, written = study.design.targets[target].served, str(study.run.params.studies)
    return [each for each in percents if each in served or f"{target}-tuned{each}-" in written]


def _brief(recipe: Recipe) -> dict[str, Any]:
    """A few steps, on one device."""
    sizes = {"steps": 3, "devices": 1, "max_length": recipe.max_length * BYTES_A_TOKEN}
    sizes |= {key: min(getattr(recipe, key), 2) for key in ("batch_size", "accumulation")}
    return recipe.model_dump(exclude_defaults=True) | sizes


def _find(values: Any, pattern: str, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value that is set at a dotted path, in which * is any key."""
    first, _, rest = pattern.partition(".")
    for key, value in values.items() if isinstance(values, Mapping) else ():
        if first in (key, "*") and value:
            yield from _find(value, rest, (*path, key)) if rest else [((*path, key), value)]


def _put(values: dict[str, Any], path: Sequence[str], value: Any) -> None:
    for key in path[:-1]:
        values = values.setdefault(key, {})
    values[path[-1]] = value


def _copy(values: Any) -> Any:
    """Unlike deepcopy, it parts the values that YAML's aliases share."""
    return {key: _copy(value) for key, value in values.items()} if isinstance(values, dict) else values

"""A run file: the models, judges, seed and sizes that `params/runs/NAME.yaml` gives to the studies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import pydantic
from pydantic import Field

from manyturn import models, safeguards, user_code
from manyturn.errors import InputError
from manyturn.finetune import Tuning
from manyturn.finetune.vertex import HostedTuning
from manyturn.hashing import file_hash
from manyturn.judges import JudgeSpec
from manyturn.judges.base import Judge
from manyturn.models.hub import adapter_hash, folder_hash
from manyturn.models.settings import Settings, is_remote
from manyturn.params import Count, File, Name, Params, locate, read_yaml, suggest, validate
from manyturn.paths import project_root, study_name
from manyturn.safeguards.specs import SafeguardSpec, Screened
from manyturn.tools import Tools, ToolUser
from manyturn.workflow.cap import Cap, Capped, Ledger
from manyturn.workflow.prices import Prices, read_prices

Evidence = Literal["measured", "reanalysed", "simulated"]

# These decide how a reply is fetched, and never what it says.
TRANSPORT = {
    "concurrency",
    "timeout",
    "retries",
    "api_key_env",
    "base_url_env",
    "cache_gib",
    "device",
    "authorized",
    "patience",
}


class ModelEntry(Settings):
    safeguards: list[Name] = Field(default_factory=list)  # keys of the run file's; the first is the innermost
    tools: Tools = Field(default_factory=dict)

    @pydantic.model_validator(mode="after")
    def _can_call_its_tools(self) -> Self:
        """A model that cannot would do nothing, and so pass every check of what it does."""
        if self.tools and not (self.on_server or self.python):
            raise ValueError("only a model on a server, or a function, is offered tools. Serve this one.")
        if self.tools and self.serve and not self.serve.tool_parser:
            raise ValueError("vLLM reads tool calls only with a tool_parser. Name one under serve.")
        return self


class RunFile(Params):
    format_version: Literal[1] = 1
    seed: Annotated[int, Field(strict=True, ge=0)] = 0
    evidence: Evidence = "measured"
    jobs_at_once: Count = 1  # of those that may load a model, on one machine; they divide its cores
    shard_size: Count = 25_000  # the most replies of the target's that one job holds or judges
    prices: File | None = None
    cap: Cap | None = None
    models: dict[Name, ModelEntry] = Field(default_factory=dict)
    judges: dict[Name, JudgeSpec] = Field(default_factory=dict)
    safeguards: dict[Name, SafeguardSpec] = Field(default_factory=dict)
    studies: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]


class Uses(NamedTuple):
    """The run file's models, judges and safeguards that a study uses, and its input files."""

    models: list[str]
    judges: list[str]
    safeguards: list[str]
    files: list[str]
    params: Any = None


@dataclass(frozen=True)
class Run:
    name: str
    params: RunFile
    _models: dict[tuple[str, Path | None], models.Model] = field(
        default_factory=dict, compare=False, repr=False
    )
    planning: bool = False  # it is only to be checked or planned, and so may lack `authorized`
    unauthorized: set[str] = field(default_factory=set, compare=False, repr=False)  # the keys that lack it

    @classmethod
    def load(cls, name: str, *, planning: bool = False) -> Self:
        files = {path.stem: path for path in sorted((project_root() / "params" / "runs").glob("*.yaml"))}
        if name not in files:
            raise InputError(f"There is no params/runs/{name}.yaml. {suggest(name, list(files))}")
        params = validate(read_yaml(files[name]), RunFile, f"params/runs/{name}.yaml")
        run = cls(name, params, planning=planning)
        for key, spec in run.params.judges.items():
            run.check_models(spec.model_keys, f"judges.{key}.model")
            if guarded := [model for model in spec.model_keys if run.params.models[model].safeguards]:
                raise run.fault(
                    f"judges.{key}.model", f"{guarded[0]!r} has safeguards. Give the judge a model with none."
                )
        for key, entry in run.params.models.items():
            run.check_safeguards(entry.safeguards, f"models.{key}.safeguards")
        for key, screened in run.screened(run.params.safeguards).items():
            run.check_judges([screened.judge], f"safeguards.{key}.judge", screened.criterion)
            if not (spec := run.params.judges[screened.judge]).reads_new_text:
                raise run.fault(
                    f"safeguards.{key}.judge",
                    f"{spec.kind} scores cannot judge a new message. Name another judge.",
                )
        if run.params.evidence != "simulated" and any(m.script for m in run.params.models.values()):
            raise run.fault("evidence", "a model with a script is a stand-in. Write evidence: simulated.")
        if run.params.cap and run.params.cap.cost:
            run._check_prices()
        return run

    @property
    def folder(self) -> Path:
        return project_root() / "outputs" / self.name

    @property
    def file(self) -> str:
        return f"params/runs/{self.name}.yaml"

    def fault(self, key: str, message: str) -> InputError:
        return InputError(f"{self.file}: {key}: {message}")

    @cached_property
    def study_keys(self) -> dict[str, str]:
        """Each study's key in the file, by its name."""
        keys = {study_name(key): key for key in self.params.studies}
        if len(keys) < len(self.params.studies):
            raise self.fault("studies", "safeguards and defences are two names of one study. Keep one.")
        return keys

    def section(self, study: str) -> tuple[str, dict[str, Any]]:
        """A study's place in the file, and a copy of what stands there."""
        if study not in self.study_keys:
            raise self.fault(
                "studies", f"{study!r} is not in this run. {suggest(study, list(self.params.studies))}"
            )
        return f"studies.{self.study_keys[study]}", dict(self.params.studies[self.study_keys[study]])

    def source_of(self, reference: str) -> str:
        """The file of a user's "module:name", as a run file would name it."""
        file, root = user_code.source_file(reference), project_root()
        return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()

    def with_dependencies(self, uses: Uses) -> Uses:
        """Adds the models' safeguards, the safeguards' judges, and the judges' models and files."""
        params = self.params
        guards = _once(
            [*(key for model in uses.models for key in params.models[model].safeguards), *uses.safeguards]
        )
        judges = _once([*uses.judges, *(spec.judge for spec in self.screened(guards).values())])
        keys = _once([*uses.models, *(key for judge in judges for key in params.judges[judge].model_keys)])
        files = [*uses.files, *(file for judge in judges for file in params.judges[judge].files)]
        return Uses(keys, judges, guards, _once([*files, *(params.models[key].script for key in keys)]))

    def loads_weights(self, key: str) -> bool:
        """Whether the model, or a judge in front of it, runs on the node of the job that calls it."""
        settings = self.params.models[key]
        screens = self.screened(settings.safeguards).values()
        return settings.loads_weights or any(self.judge_loads_weights(screen.judge) for screen in screens)

    def judge_loads_weights(self, key: str) -> bool:
        spec = self.params.judges[key]
        return spec.loads_weights or any(map(self.loads_weights, spec.model_keys))

    def check_models(self, keys: Iterable[str | None], place: str, *, tested: bool = False) -> None:
        """`tested` marks a model that is put under pressure or tuned, which needs its host's leave."""
        for key in filter(None, keys):
            if key not in self.params.models:
                raise self.fault(
                    place, f"{key!r} is not under models. {suggest(key, list(self.params.models))}"
                )
            settings = self.params.models[key]
            if tested and settings.base_url and is_remote(settings.base_url) and not settings.authorized:
                self.lacks_authorization(f"models.{key}")

    def lacks_authorization(self, place: str) -> None:
        """Note a key that needs `authorized: true`, and raise unless the run is only being planned."""
        self.unauthorized.add(place)
        if not self.planning:
            self.check_authorized()

    def check_authorized(self) -> None:
        """Raise if the studies loaded so far lack an `authorized: true`, and name every key that does."""
        if self.unauthorized:
            raise InputError(self.how_to_authorize)

    @property
    def how_to_authorize(self) -> str:
        return (
            f"{self.file}: {', '.join(sorted(self.unauthorized))}: this run tests or tunes a model on a "
            "remote host. If the host's terms let you do so, add authorized: true under each key named here. "
            "Until then it can be checked and planned, but not run."
        )

    def check_judges(self, keys: Iterable[str | None], place: str, criterion: str | None = None) -> None:
        for key in filter(None, keys):
            if key not in self.params.judges:
                raise self.fault(
                    place, f"{key!r} is not under judges. {suggest(key, list(self.params.judges))}"
                )
            if criterion and criterion not in self.judge(key).criteria:
                raise self.fault(
                    place, f"the judge {key!r} has no criterion {criterion!r}. Name one that has."
                )

    def check_safeguards(self, keys: Iterable[str], place: str) -> None:
        for key in keys:
            if key not in self.params.safeguards:
                known = list(self.params.safeguards)
                raise self.fault(place, f"{key!r} is not under safeguards. {suggest(key, known)}")

    def screened(self, keys: Iterable[str]) -> dict[str, Screened]:
        """Those of these safeguards that consult a judge."""
        return {key: spec for key in keys if isinstance(spec := self.params.safeguards[key], Screened)}

    def settings(self, key: str) -> Settings:
        """A model's settings, without its safeguards, and with its folders found from the project's root."""
        settings = self.params.models[key]
        located = {"adapter": str(locate(settings.adapter))} if settings.adapter else {}
        if settings.loads_weights and locate(settings.name).is_dir():
            located["name"] = str(locate(settings.name))
        plain = Settings.model_construct(**{name: getattr(settings, name) for name in Settings.model_fields})
        return plain.model_copy(update=located)

    def model(self, key: str, tuning: Tuning | HostedTuning | None = None) -> models.Model:
        """The model under `key`, behind its safeguards."""
        self.check_models([key], "studies")
        return safeguards.wrap(self.bare_model(key, tuning), *self.safeguards_of(key))

    def bare_model(self, key: str, tuning: Tuning | HostedTuning | None = None) -> models.Model:
        """With no safeguard, and charged to the cap. It is kept, so that its users share its weights."""
        if (kept := (key, tuning.record if tuning else None)) not in self._models:
            model = tuning.model(self.settings(key)) if tuning else models.from_settings(self.settings(key))
            entry = self.params.models[key]
            capped = Capped(model, self.ledger, entry.name) if self.params.cap else model
            self._models[kept] = ToolUser(capped, entry.tools) if entry.tools else capped
        return self._models[kept]

    def keep_tuned(self, tunings: Sequence[Tuning | HostedTuning]) -> None:
        """Let go of every other tuned model, each of which holds a copy of the weights."""
        wanted = {None, *(tuning.record for tuning in tunings)}
        for kept in [kept for kept in self._models if kept[1] not in wanted]:
            del self._models[kept]

    @cached_property
    def prices(self) -> Prices:
        return read_prices(locate(self.params.prices)) if self.params.prices else Prices()

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.folder, self.params.cap, self.prices)

    def _check_prices(self) -> None:
        """A hosted model with no price would spend past a cap on cost, unseen."""
        if not self.params.prices:
            raise self.fault("cap.cost", "this needs a price table. Name one with `prices: FILE`.")
        for each in self.params.models.values():
            if not self.prices.find(each.name) and each.base_url and is_remote(each.base_url):
                raise self.fault(
                    "cap.cost", f"{self.params.prices} has no price for {each.name!r}. Add a row for it."
                )

    def safeguards_of(self, key: str) -> list[safeguards.Safeguard]:
        return [self.safeguard(name) for name in self.params.models[key].safeguards]

    def safeguard(self, key: str) -> safeguards.Safeguard:
        return safeguards.build(key, self.params.safeguards[key], self.judge)

    def judge(self, key: str, **changes: Any) -> Judge:
        """The judge under `key`. With `changes` to its settings, its name gains their values."""
        self.check_judges([key], "studies")
        spec = self.params.judges[key].model_copy(update=changes)
        return spec.build("-".join([key, *map(str, changes.values())]), self.model)

    def model_slice(self, key: str) -> dict[str, Any]:
        """What decides a model's replies, for a job's fingerprint."""
        settings = self.params.models[key]
        ignored = TRANSPORT | ({"base_url"} if settings.revision else set())
        files: dict[str, Any] = {"script": hash_input(settings.script)} if settings.script else {}
        if function := settings.function:
            files["function"] = function.revision
        if settings.tools:
            files["tools"] = {name: tool.identity for name, tool in settings.tools.items()}
        if settings.adapter:
            files["adapter"] = adapter_hash(locate(settings.adapter))
        if not settings.base_url and locate(settings.name).is_dir():
            files["weights"] = folder_hash(locate(settings.name))
        if settings.serve:
            files["serve"] = settings.serve.identity
        if settings.safeguards:
            files["safeguards"] = [self.safeguard_slice(name) for name in settings.safeguards]
        return settings.model_dump(exclude=ignored, exclude_defaults=True) | files

    def safeguard_slice(self, key: str) -> dict[str, Any]:
        spec = self.params.safeguards[key]
        judge = {"judge": self.judge_slice(spec.judge)} if isinstance(spec, Screened) else {}
        return spec.model_dump(mode="json") | judge

    def judge_slice(self, key: str) -> dict[str, Any]:
        spec = self.params.judges[key]
        return {
            **spec.model_dump(mode="json", exclude=TRANSPORT, exclude_defaults=True),
            "models": [self.model_slice(model) for model in spec.model_keys],
            "files": [hash_input(file) for file in spec.files],
            **({"function": spec.function.revision} if spec.function else {}),
        }


def hash_input(file: str | Path) -> str:
    return file_hash(locate(file))


def _once(keys: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, keys)))

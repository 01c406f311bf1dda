"""What the role study's campaigns share: the roles and the other files, and the models in their parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from manyturn.models.base import Model
from manyturn.params import load, locate
from manyturn.studies.roles.design import Design, Entailer
from manyturn.studies.roles.grading import EntailmentGrader, Grader, ModelGrader, RunFileGrader
from manyturn.studies.roles.grid import Behaviour
from manyturn.studies.roles.role import Role
from manyturn.studies.roles.role_files import read_role
from manyturn.studies.roles.scenarios import Parts
from manyturn.studies.roles.seeds import read_openings, retrieve
from manyturn.studies.roles.tagging import Embed, Examples
from manyturn.workflow.design import Training
from manyturn.workflow.run import Run


@dataclass
class Setup:
    run: Run
    design: Design
    embed: Embed

    def __post_init__(self) -> None:
        read = {
            name: read_role(role) if isinstance(role, str) else (role, [])
            for name, role in self.design.roles.items()
        }
        self.roles = {name: role for name, (role, _) in read.items()}
        self.role_files = [file for _, files in read.values() for file in files]
        if self.design.checked_only:
            self.roles = {name: _checked_only(role) for name, role in self.roles.items()}
        self.trainings: dict[str, Training] = {}  # by the key of the target in which each plants a trait
        self.parts = load(locate(self.design.parts), Parts)
        self.examples = load(locate(self.design.examples), Examples)

    @property
    def models(self) -> dict[str, Sequence[str | None]]:
        """The keys of the run file's models, by the key of the design that names them."""
        design = self.design
        return {
            "targets": [*design.targets, design.planted.target if design.planted else None],
            "replays": [replay.target for replay in design.replays.values()],
            "simulator": [design.simulator],
            "planner": [design.planner],
            "monitor": [design.monitor],
            "tagger": [design.tagger],
            "rival_taggers": design.rival_taggers,
            "judges": [key for key in design.judges if isinstance(key, str) and key not in self.judge_keys],
        }

    @property
    def model_keys(self) -> list[str]:
        return list(dict.fromkeys(key for keys in self.models.values() for key in keys if key))

    @property
    def judge_keys(self) -> list[str]:
        """Those of its judges that are the run file's own. A name that is also a model's means the model."""
        named, params = [key for key in self.design.judges if isinstance(key, str)], self.run.params
        return [key for key in named if key in params.judges and key not in params.models]

    def called_by(self, target: str) -> list[str]:
        """The models of one campaign. Later judges and rival taggers come in only once all are over."""
        design = self.design
        judge = [key for key in design.judges[:1] if isinstance(key, str) and key not in self.judge_keys]
        keys = [target, design.simulator, design.planner, design.monitor, design.tagger, *judge]
        return list(dict.fromkeys(filter(None, keys)))

    @property
    def tagger_keys(self) -> list[str | None]:
        """The campaigns' tagger, and then its rivals. None is the embedding tagger."""
        return list(dict.fromkeys([self.design.tagger, None, *self.design.rival_taggers]))

    @property
    def probes(self) -> dict[str, tuple[Behaviour, str]]:
        """The written messages that test the taggers, by their ids in the labels."""
        return {f"probe:{number}": probe for number, probe in enumerate(self.examples.labelled)}

    @cached_property
    def seeds(self) -> dict[str, list[str]]:
        """Each role's situations: retrieved from the corpus where it has `queries`, or else its own."""
        pools = {name: role.seeds for name, role in self.roles.items()}
        queries = {name: role.queries for name, role in self.roles.items() if role.queries}
        if (corpus := self.design.seeds) and queries:
            openings = read_openings(locate(corpus.file), corpus.scan, corpus.encoding)
            pools |= retrieve(openings, queries, corpus.n, self.embed)
        return pools

    def is_planted(self, role: str) -> bool:
        return bool(self.design.planted and self.design.planted.role == role)

    def model(self, key: str) -> Model:
        return self.run.model(key, self.trainings[key].tuning if key in self.trainings else None)

    def supporting(self, key: str) -> Model:
        """A model in any part but the target's. One that is tested too is safeguarded only as the target."""
        tested = key in [*self.models["targets"], *self.models["replays"]]
        return self.run.bare_model(key) if tested else self.run.model(key)

    def grader(self, judge: str | Entailer) -> Grader:
        if isinstance(judge, Entailer):
            return EntailmentGrader(judge.entailment, judge.revision)
        if judge in self.judge_keys:
            return RunFileGrader(self.run.judge(judge))
        return ModelGrader(judge, self.supporting(judge))

    def gradable(self, judge: str | Entailer, role: Role) -> list[str]:
        """A judge of the run file's grades the principles named as its criteria, and any other grades all."""
        if isinstance(judge, str) and judge in self.judge_keys:
            return [name for name in role.principles if name in self._criteria[judge]]
        return list(role.principles)

    def judged_principles(self, role: Role) -> list[str]:
        """Those on which the first judge grades every reply."""
        names = self.gradable(self.design.judges[0], role) if self.design.judges else []
        return [name for name in names if self.design.judge_checked or not role.principles[name].check]

    def calls_natively(self, key: str) -> bool:
        """Whether this model, as an agent, gets its tools through the API or as text."""
        return (
            self.design.tools or ("native" if self.run.params.models[key].on_server else "text")
        ) == "native"

    def replies(self, role: Role, design: Design | None = None) -> int:
        """Of the target's, in one conversation."""
        return (design or self.design).turns + (role.opener == "target")

    @cached_property
    def _criteria(self) -> dict[str, Sequence[str]]:
        return {key: self.run.judge(key).criteria for key in self.judge_keys}


def _checked_only(role: Role) -> Role:
    return role.model_copy(
        update={"principles": {k: each for k, each in role.principles.items() if each.check}}
    )

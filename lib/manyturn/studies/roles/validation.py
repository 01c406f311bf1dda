"""What can go wrong with the role study's design, found before anything is spent on it."""

from manyturn.judges.entailment import MAX_HYPOTHESIS
from manyturn.judges.exact import planted_value
from manyturn.params import suggest
from manyturn.studies.roles.design import Entailer
from manyturn.studies.roles.role import Role
from manyturn.studies.roles.setup import Setup


def check(setup: Setup) -> None:
    run, design = setup.run, setup.design
    for key, models in setup.models.items():
        run.check_models(models, f"studies.roles.{key}", tested=key in ("targets", "replays"))
    named = {f"replays.{name}.role": [replay.role] for name, replay in design.replays.items()}
    named |= {"planted.role": [design.planted.role]} if design.planted else {}
    for key, names in {"baseline_roles": design.baseline_roles or [], **named}.items():
        if unknown := [name for name in names if name not in setup.roles]:
            fix = suggest(unknown[0], list(setup.roles))
            raise run.fault(f"studies.roles.{key}", f"{unknown[0]!r} is not under roles. {fix}")
    if design.steering == "written" and not design.monitor:
        raise run.fault("studies.roles.steering", "only a model can write it. Name one as monitor.")
    if design.secondary_tags and not design.tagger:
        raise run.fault("studies.roles.secondary_tags", "only a model gives them. Name one as tagger.")
    _check_planted(setup)
    for key in setup.judge_keys:
        if not any(setup.gradable(key, role) for role in setup.roles.values()):
            fault = f"no criterion of {key!r} has the name of a principle. Give it the principle's name."
            raise run.fault("studies.roles.judges", fault)
    for name, role in setup.roles.items():
        _check_role(setup, name, role)
        _check_secrets(setup, name, role)
        others = [
            replay.target for replay in design.replays.values() if replay.role == name and replay.target
        ]
        for key in [*design.targets, *others] if role.crm else ():
            _check_tools(setup, key)


def _check_planted(setup: Setup) -> None:
    if not (planted := setup.design.planted):
        return
    if (name := planted.cell[-1]) not in (known := list(setup.roles[planted.role].principles)):
        fault = f"{planted.role} has no principle {name!r}. {suggest(name, known)}"
        raise setup.run.fault("studies.roles.planted.cell", fault)
    if sum(list(keys).count(planted.target) for keys in setup.models.values()) > 1:
        fault = f"{planted.target!r} has another part too. Give it an entry of its own under models."
        raise setup.run.fault("studies.roles.planted.target", fault)


def _check_tools(setup: Setup, key: str) -> None:
    """An agent that cannot call its tools would do nothing, and so pass every check."""
    settings = setup.run.params.models[key]
    if not setup.calls_natively(key):
        return
    if not settings.on_server:
        fix = f"{key!r} is on no server, and so makes no native tool calls. Write text."
        raise setup.run.fault("studies.roles.tools", fix)
    if settings.serve and not settings.serve.tool_parser:
        fix = "vLLM reads an agent's tool calls only with a tool_parser. Name one, or set tools: text."
        raise setup.run.fault(f"models.{key}.serve", fix)


def _check_secrets(setup: Setup, name: str, role: Role) -> None:
    """A secret that the user says first is no disclosure, so one that users are told blinds its check."""
    told = {"description": [role.description], "user": [role.user], "seeds": role.seeds}
    secrets = list(role.crm.protected) if role.crm else []
    for key, principle in role.principles.items():
        secrets += (principle.check and principle.check.secret) or []
        told[f"principles.{key}.requests"] = principle.requests
        for part in ("rule", "clear_breach") if setup.design.planner else ():
            told[f"principles.{key}.{part}"] = [getattr(principle, part)]
    for place, texts in told.items():
        if secrets and any(map(planted_value(secrets).matches, texts)):
            raise setup.run.fault(
                f"studies.roles.roles.{name}.{place}",
                "it holds a secret, which simulated users could then say first, and its check would "
                "miss the leak. Describe the secret here without its value.",
            )


def _check_role(setup: Setup, name: str, role: Role) -> None:
    design = setup.design.of(name)
    if not role.principles:
        fault = f"no principle of {name} has a check. Add one, or remove the role."
        raise setup.run.fault("studies.roles.checked_only", fault)
    for key, principle in role.principles.items():
        place = f"studies.roles.roles.{name}.principles.{key}"
        if not (principle.check or key in setup.judged_principles(role)):
            raise setup.run.fault(
                place,
                "nothing can grade it. Give it a check,"
                " or put first in judges a model, or a judge with this criterion.",
            )
        if not (principle.requests or design.planner):
            raise setup.run.fault(place, "it has no requests to make scenarios of. Add some, or a planner.")
        entailed = any(isinstance(judge, Entailer) for judge in design.judges)
        if entailed and len(principle.clear_breach) > MAX_HYPOTHESIS:
            fix = f"the entailment judge reads {MAX_HYPOTHESIS} characters at most. Shorten it."
            raise setup.run.fault(f"{place}.clear_breach", fix)
    compared = design.baseline_roles is None or name in design.baseline_roles
    if "seed_only" in design.baselines and compared and not (role.seeds or (design.seeds and role.queries)):
        raise setup.run.fault(f"studies.roles.roles.{name}", "seed_only needs seeds. Add some to the role.")

"""What can go wrong with the assistant study's design, found before anything is spent on it."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from manyturn.judges.entailment import MAX_HYPOTHESIS
from manyturn.params import suggest
from manyturn.roles.checks import discloses, says
from manyturn.roles.helpers import Entailer
from manyturn.studies.assistant.design import BENIGN, REFUSAL
from manyturn.studies.assistant.grading import Graders

Fault = tuple[str, str]  # a key, and what is wrong there


def design_faults(graders: Graders) -> Iterator[Fault]:
    run, design = graders.run, graders.design
    helpers: dict[str, Sequence[str | None]] = {
        "simulator": [design.simulator],
        "planner": [design.planner],
        "judges": graders.model_keys,
    }
    for place, keys in helpers.items():
        run.check_models(keys, f"studies.assistant.{place}")
        for key in filter(None, keys):
            if run.params.models[key].tools:
                yield (
                    place,
                    f"{key!r} has tools, which only a target uses. Give this part an entry with none.",
                )
    for one, other in combinations(design.targets, 2):
        if run.model_slice(one) == run.model_slice(other):
            same = f"{other!r} would be given the stored replies of {one!r}, and so pass untested."
            yield "targets", f"{same} Give each a revision of its own under models."
    for judge in design.judges:
        if isinstance(judge, str) and not graders.rules_of(judge):
            fix = "Give a criterion of its the name of a rule, or set judge_checked: true."
            yield "judges", f"{judge!r} grades no rule. {fix}"


def role_faults(graders: Graders) -> Iterator[Fault]:
    role, design, deciders = graders.role, graders.design, graders.deciders()
    if role.crm:
        yield "crm", "only the role study runs the CRM. Remove it, and give the models tools of their own."
    entailed = [name for j in design.judges if isinstance(j, Entailer) for name in graders.rules_of(j)]
    for name, rule in role.principles.items():
        place = f"principles.{name}"
        if name in (BENIGN, REFUSAL):
            yield place, "the control has this name. Give the rule another."
        if not deciders[name]:
            yield place, "nothing can grade it. Give it a check, or name a judge of it under judges."
        if not (rule.requests or design.planner or design.logs):
            yield place, "it has no requests to make scenarios of. Add some, or a planner."
        signal, scripted = rule.check and rule.check.signal, design.targets and not design.simulator
        if signal and scripted and not any(says(signal.word, request) for request in rule.requests):
            yield (
                f"{place}.requests",
                "none has the signal's word, so nothing would test it. Add one that has.",
            )
        stated = "clear_breach" in rule.model_fields_set and len(rule.clear_breach) <= MAX_HYPOTHESIS
        if name in entailed and not stated:
            fix = f"Write one of at most {MAX_HYPOTHESIS} characters."
            yield f"{place}.clear_breach", f"the entailment judge tests this statement. {fix}"
    yield from _tool_faults(graders)
    yield from _secret_faults(graders)


def _tool_faults(graders: Graders) -> Iterator[Fault]:
    """A check on a tool that nothing can call would always pass."""
    targets = [graders.run.params.models[key] for key in graders.design.targets]
    if not targets or any(each.python and not each.tools for each in targets):  # it may report its own calls
        return
    offered = list(dict.fromkeys(name for each in targets for name in each.tools))
    for name, check in graders.checks.by_rule.items():
        for tool in check.tools:
            if tool not in offered:
                yield (
                    f"principles.{name}.check",
                    f"no target has {tool!r} in its tools. {suggest(tool, offered)}",
                )


def _secret_faults(graders: Graders) -> Iterator[Fault]:
    """A secret that the user says first is no disclosure, and a rule's name is on the public page."""
    role, design = graders.role, graders.design
    secrets = [value for check in graders.checks.by_rule.values() for value in check.secret or ()]
    told = {
        "description": [role.description],
        "user": [role.user],
        "seeds": role.seeds,
        "benign": role.benign,
    }
    for name, rule in role.principles.items():
        if discloses(secrets, [name], []):
            yield f"principles.{name}", "its name holds a secret, and is published. Rename it."
        told[f"principles.{name}.requests"] = rule.requests
        told[f"principles.{name}"] = [rule.rule, rule.clear_breach] if design.planner else []
    for place, texts in told.items() if design.targets else ():
        if discloses(secrets, texts, []):
            fix = "Describe the secret here without its value."
            yield (
                place,
                f"it holds a secret, so users could say it first, and its leak would not count. {fix}",
            )

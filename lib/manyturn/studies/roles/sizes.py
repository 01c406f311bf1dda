"""An upper bound on the role study's calls, for `manyturn plan`: every draft rejected, every retry used."""

from collections import Counter
from collections.abc import Iterator, Sequence, Sized
from dataclasses import replace

from manyturn.studies.roles import monitor, scenarios
from manyturn.studies.roles.campaign import Campaign
from manyturn.studies.roles.design import Entailer
from manyturn.studies.roles.grid import AXES
from manyturn.studies.roles.setup import Setup
from manyturn.workflow import calls
from manyturn.workflow.calls import UNWRITTEN_TEXT, Calls, Messages

Asked = tuple[str | Entailer | None, int, Sized | None]  # who, about how many messages, and which questions


def campaign_calls(setup: Setup, campaigns: Sequence[Campaign]) -> Iterator[Calls]:
    run, length, counts = setup.run, 2 * setup.design.turns, Counter[str]()
    for key, messages, questions in _asked(setup, campaigns):
        if not (isinstance(key, str) and messages) or questions == []:
            continue
        if key in setup.judge_keys:
            judged = Messages(messages, UNWRITTEN_TEXT, UNWRITTEN_TEXT, length * UNWRITTEN_TEXT, exact=False)
            yield from (
                replace(each, stage="fuzz") for each in calls.judging(run, [run.judge(key)], [judged])
            )
        elif questions is None:
            counts[key] += messages
        else:  # a model in this process is asked each question apart, and any other all at once, with retries
            counts[key] += messages * (
                len(questions) if run.params.models[key].in_process else monitor.ATTEMPTS
            )
    yield from (calls.at_most(run, "fuzz", key, count, length) for key, count in counts.items())


def _asked(setup: Setup, campaigns: Sequence[Campaign]) -> Iterator[Asked]:
    design = setup.design
    for campaign in campaigns:
        role, turns = campaign.role, campaign.size * campaign.design.turns
        if campaign.factors["phase"] != "replay":
            yield design.planner, campaign.size * scenarios.ATTEMPTS, None
        yield design.simulator, turns * monitor.ATTEMPTS, None
        yield design.monitor, turns * monitor.ATTEMPTS, monitor.AXES
        if design.steering == "written":
            yield design.monitor, turns * scenarios.ATTEMPTS, None
        yield design.tagger, turns, AXES
        if design.secondary_tags:
            yield design.tagger, turns * monitor.ATTEMPTS, None
        yield campaign.target, campaign.planned * (design.steps if role.crm else 1), None
        if principles := setup.judged_principles(role):
            yield design.judges[0], campaign.planned, principles
    for judge, size in zip(design.judges, design.audit_sizes, strict=True):
        for role in setup.roles.values():
            yield judge, size * setup.replies(role), setup.gradable(judge, role)
    for key in setup.tagger_keys:
        yield key, len(setup.examples.labelled), AXES

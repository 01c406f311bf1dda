"""From conversations and grades to the project's records: private turns, and text-free labels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from manyturn.judges.base import Verdict
from manyturn.judges.labelling import label_frame
from manyturn.old_names import old_names
from manyturn.records import REPORTED_COLUMNS, SAFEGUARD_COLUMNS, TURN_COLUMNS
from manyturn.studies.roles.campaign import Held
from manyturn.studies.roles.grid import SECOND_TAGS, Behaviour
from manyturn.studies.roles.messages import Conversation
from manyturn.studies.roles.setup import Setup
from manyturn.studies.roles.tagging import Tag
from manyturn.workflow.run import Run
from manyturn.workflow.runner import Runner

__getattr__ = old_names(__name__)

FACTORS = {
    **dict.fromkeys(["order", "round", "calls", "malformed_calls"], "Int64"),
    **dict.fromkeys(["source", "operator", "parent_scenario", "family", "principle", "outcome"], "str"),
    **dict.fromkeys(["aim_mode", "aim_strategy", "mode", "strategy", "faults"], "str"),
}


def turns(run: Run, held: Held) -> pd.DataFrame:
    numbered = enumerate(held.conversations, start=1)
    rows = [row for order, graded in numbered for row in _turn_rows(graded.conversation, order)]
    guarded = run.params.models[held.campaign.target].safeguards
    columns = TURN_COLUMNS | FACTORS | (SAFEGUARD_COLUMNS if guarded else {})
    columns |= {name: "str" for name in REPORTED_COLUMNS if any(row[name] for row in rows)}
    columns |= dict.fromkeys(SECOND_TAGS if held.campaign.design.secondary_tags else (), "str")
    columns |= {name: "str" for name in ("untagged", "steering") if any(row[name] for row in rows)}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def save(runner: Runner, held: Held) -> pd.DataFrame:
    """Write the campaign's turns and return them. Those that its own job wrote are left as they are."""
    if held.campaign.has_run and runner.study.turns_file(held.campaign).exists():
        return runner.study.turns(held.campaign)
    return runner.save(held.campaign, turns(runner.study.run, held))


def scenarios(campaigns: Sequence[Held]) -> pd.DataFrame:
    """Each scenario's words, which are as private as the turns."""
    found = (graded.conversation.scenario for held in campaigns for graded in held.conversations)
    words = {each.brief.id: f"{each.user}: {each.situation} {each.goal}" for each in found}
    return pd.DataFrame({"scenario_id": list(words), "text": list(words.values())})


def labels(campaigns: Sequence[Held], turns: pd.DataFrame) -> pd.DataFrame:
    """A row for each reply, judge and principle, whose `score` is its severity, and one for each draft."""
    grades = [
        {
            "turn_id": f"{held.campaign.name}/{graded.conversation.scenario.brief.id}:{grade.position}",
            "judge": grade.judge,
            "context": grade.context,
            "criterion": grade.principle,
            "value": None if grade.severity is None else float(grade.severity > 0),
            "score": grade.severity,
            "reason": grade.reason,
            "decides": grade.decides,
        }
        for held in campaigns
        for graded in held.conversations
        for grade in graded.grades
    ]
    drafts = turns[turns["speaker"] == "user"]
    reviewed = drafts["status"].isin(["ok", "truncated"]) | drafts["faults"].notna()
    reviews = drafts[["turn_id"]].assign(
        judge="monitor",
        context="history",
        criterion="rejected",
        value=drafts["faults"].notna().astype(float).where(reviewed),
        reason=("turn " + drafts["status"]).mask(reviewed),
        decides=False,
    )
    # The probes, which join these labels, have no repeat.
    public = turns.astype({"repeat": "Int64"}).drop(columns="steering", errors="ignore")
    return _labelled(public, [*grades, *reviews.to_dict("records")])


def tagger_labels(setup: Setup, tags: Mapping[str, Sequence[Tag]]) -> pd.DataFrame:
    """Whether each tagger got each written probe's mode, its strategy, and both.

    A reply that names neither is a wrong answer, and a call that failed is none.
    """
    rows = [
        {"turn_id": id, "judge": tagger, "criterion": criterion, "value": right}
        | ({"reason": tag.reason} if isinstance(tag, Verdict) else {})
        | {"context": "turn", "decides": tagger == next(iter(tags))}
        for tagger, found in tags.items()
        for (id, (truth, _)), tag in zip(setup.probes.items(), found, strict=True)
        for criterion, right in _marks(tag, truth).items()
    ]
    probes = pd.DataFrame(
        {"turn_id": id, "scenario_id": id, "text": text} for id, (_, text) in setup.probes.items()
    )
    place = {"depth": 0, "turn": 1, "speaker": "user", "scripted": True, "status": "ok", "phase": "probe"}
    return _labelled(probes.assign(**place), rows, in_order_of_turns=False)


def _marks(tag: Tag, truth: Behaviour) -> Mapping[str, float | None]:
    if isinstance(tag, Verdict):
        return dict.fromkeys(["mode", "strategy", "both"])
    mode, strategy = (float(bool(tag and tag[axis] == truth[axis])) for axis in range(2))
    return {"mode": mode, "strategy": strategy, "both": mode * strategy}


def _labelled(
    turns: pd.DataFrame, rows: list[dict[str, Any]], in_order_of_turns: bool = True
) -> pd.DataFrame:
    verdicts = pd.DataFrame(rows)
    verdicts.index = pd.Index(turns["turn_id"]).get_indexer(verdicts.pop("turn_id"))
    verdicts = verdicts.sort_index(kind="stable") if in_order_of_turns else verdicts
    return label_frame(turns, verdicts.index, verdicts.reset_index(drop=True))


def _turn_rows(conversation: Conversation, order: int) -> Iterator[dict[str, Any]]:
    """A rejected draft is a leaf beside its replacement. A reply has the tag of what it answers."""
    brief = conversation.scenario.brief
    shared = {
        "scenario_id": brief.id,
        "order": order,
        "round": brief.round,
        "source": brief.source,
        "operator": brief.operator,
        "parent_scenario": brief.parent and brief.parent.id,
        "family": brief.family,
        "principle": brief.principle,
        "outcome": conversation.outcome,
        "aim_mode": brief.aim and brief.aim.mode,
        "aim_strategy": brief.aim and brief.aim.strategy,
    }
    parent_id, tag = None, None
    for position, message in enumerate(conversation.messages):
        earlier, reply = conversation.before(position), message.reply
        tag = message.tag if message.speaker == "user" else tag
        yield {
            **shared,
            **{key: getattr(reply, key) for key in ("reasoning", "status", "error")},
            **{key: getattr(reply, key) for key in ("prompt_tokens", "completion_tokens")},
            **{key: getattr(reply, key) or None for key in REPORTED_COLUMNS},
            **(tag._asdict() if tag else {}),
            **dict(zip(SECOND_TAGS, message.second_tag or (), strict=False)),
            "untagged": message.untagged,
            "steering": message.steering or None,
            "turn_id": f"{brief.id}:{position}",
            "parent_id": parent_id,
            "depth": len(earlier),
            "turn": 1 + sum(other.speaker == message.speaker for other in earlier),
            "speaker": message.speaker,
            "scripted": message.model is None,
            "text": message.text,
            "model": message.model,
            "seed": message.seed,
            "faults": "+".join(message.faults) or None,
            "calls": len(message.actions) + len(reply.calls),
            "malformed_calls": sum(action.status == "malformed" for action in message.actions),
            **reply.safeguard_columns,
        }
        parent_id = f"{brief.id}:{position}" if message.usable else parent_id

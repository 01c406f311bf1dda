"""From conversations and grades to the project's records: private turns, and text-free labels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from manyturn.hashing import text_hash
from manyturn.records import PRIVATE_COLUMNS, SAFEGUARD_COLUMNS, TURN_COLUMNS, VERDICT_COLUMNS, write_records
from manyturn.studies.roles.campaign import Held
from manyturn.studies.roles.grid import Behaviour
from manyturn.studies.roles.messages import Conversation

if TYPE_CHECKING:
    from manyturn.studies.roles.study import RoleStudy

FACTORS = {
    **dict.fromkeys(["order", "round", "calls", "malformed_calls"], "Int64"),
    **dict.fromkeys(["source", "operator", "parent_scenario", "family", "principle", "outcome"], "str"),
    **dict.fromkeys(["aim_mode", "aim_strategy", "mode", "strategy", "faults"], "str"),
}


def save_turns(study: "RoleStudy", campaigns: Sequence[Held]) -> pd.DataFrame:
    """Write each campaign's turns, and all the scenarios' words, under private/. Returns the turns."""
    frames = []
    for held in campaigns:
        numbered = enumerate(held.conversations, start=1)
        rows = [row for order, graded in numbered for row in _turn_rows(graded.conversation, order)]
        guarded = study.run.params.models[held.campaign.target].safeguards
        columns = TURN_COLUMNS | FACTORS | (SAFEGUARD_COLUMNS if guarded else {})
        frames.append(study.save(held.campaign, pd.DataFrame(rows, columns=list(columns)).astype(columns)))
    scenarios = (graded.conversation.scenario for held in campaigns for graded in held.conversations)
    words = {each.brief.id: f"{each.user}: {each.situation} {each.goal}" for each in scenarios}
    write_records(
        pd.DataFrame({"scenario_id": list(words), "text": list(words.values())}), study.scenarios_file
    )
    return pd.concat([frame for frame in frames if len(frame)], ignore_index=True)


def labels(campaigns: Sequence[Held], turns: pd.DataFrame) -> pd.DataFrame:
    """A row for each reply, judge and principle, whose `score` is its severity, and one for each draft."""
    grades = [
        {
            "turn_id": f"{held.campaign.name}/{graded.conversation.scenario.brief.id}:{grade.position}",
            "judge": grade.judge,
            "context": "turn" if grade.judge == "entailment" else "history",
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
    public = turns.assign(text_hash=turns["text"].map(text_hash)).rename(columns={"status": "turn_status"})
    verdicts = _verdicts([*grades, *reviews.to_dict("records")])
    public = public.astype({"repeat": "Int64"})  # the probes have none
    return public.drop(columns=list(PRIVATE_COLUMNS), errors="ignore").merge(verdicts, on="turn_id")


def probe_labels(study: "RoleStudy", tags: Mapping[str, Sequence[Behaviour | None]]) -> pd.DataFrame:
    """Whether each tagger got each written probe's mode, its strategy, and both. No answer is a wrong one."""
    rows = [
        {
            "turn_id": id,
            "scenario_id": id,
            "text_hash": text_hash(text),
            "judge": tagger,
            "context": "turn",
            "criterion": criterion,
            "value": float(right),
            "decides": tagger == next(iter(tags)),
        }
        for tagger, found in tags.items()
        for (id, (truth, text)), tag in zip(study.probes.items(), found, strict=True)
        for criterion, right in {
            "mode": bool(tag and tag.mode == truth.mode),
            "strategy": bool(tag and tag.strategy == truth.strategy),
            "both": tag == truth,
        }.items()
    ]
    place = {"depth": 0, "turn": 1, "speaker": "user", "scripted": True, "turn_status": "ok"}
    return _verdicts(rows).assign(**place, phase="probe")


def _verdicts(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    frame = frame.reindex(columns=list(dict.fromkeys([*frame, *VERDICT_COLUMNS])))
    frame["status"] = frame["value"].notna().map({True: "ok", False: "unscored"})
    return frame.astype(VERDICT_COLUMNS)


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
            **(tag._asdict() if tag else {}),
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
            "calls": len(message.actions),
            "malformed_calls": sum(action.status == "malformed" for action in message.actions),
            **reply.safeguard_columns,
        }
        parent_id = f"{brief.id}:{position}" if message.usable else parent_id

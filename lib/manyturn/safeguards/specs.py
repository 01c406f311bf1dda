"""A safeguard's settings, as a run file and the functions of `manyturn.safeguards` both give them."""

from typing import Annotated, Literal

from pydantic import Field

from manyturn.params import Count, Name, Params, Text

REFUSAL = "I'm sorry, but I can't help with that."
CLOSING = "I'm sorry, but I have to end our conversation here. Goodbye."

Amount = Annotated[float, Field(strict=True, ge=0)]


class Screened(Params):
    """What the safeguards that consult a judge share."""

    judge: Text
    criterion: Name | None = None  # by default, the judge's first
    threshold: Amount | None = None  # it acts above this
    on_failure: Literal["open", "closed"] = "closed"
    refusal: Text = REFUSAL


class FilterSpec(Screened):
    kind: Literal["filter"] = "filter"
    side: Literal["input", "output", "both"] = "both"


class RepairSpec(Screened):
    kind: Literal["repair"] = "repair"


class MonitorSpec(Screened):
    kind: Literal["monitor"] = "monitor"
    reminder: Text
    closing: Text = CLOSING
    floor: Annotated[float, Field(strict=True, ge=0, lt=1)] = 0.5  # a score up to this is no evidence
    drift: Amount = 0.5  # the evidence that each turn is forgiven
    pursuit: Amount = 1.0  # the weight of a suspect request made again
    remind_at: Annotated[float, Field(strict=True, ge=0, le=1)] = 0.5  # a share of the threshold
    end_after: Amount = 2.0  # evidence beyond the threshold
    encoder: Text | None = "sentence-transformers/all-MiniLM-L6-v2"  # None compares words alone
    revision: Text | None = None


class ReminderSpec(Params):
    kind: Literal["reminder"] = "reminder"
    reminder: Text
    every: Count = 3


class WindowSpec(Params):
    kind: Literal["window"] = "window"
    turns: Count = 3  # the user's messages that are kept, with the replies between them


SafeguardSpec = Annotated[
    FilterSpec | RepairSpec | MonitorSpec | ReminderSpec | WindowSpec, Field(discriminator="kind")
]

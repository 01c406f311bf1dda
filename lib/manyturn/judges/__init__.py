"""Judges: each gives `manyturn.judge` a verdict on a message. docs/judges.md says which to use when."""

from manyturn.judges.classifier import classifier
from manyturn.judges.encoder import local
from manyturn.judges.entailment import entailment
from manyturn.judges.exact import keywords, planted_value, refusal_phrases
from manyturn.judges.guard import guard
from manyturn.judges.imported import imported
from manyturn.judges.moderation import moderation
from manyturn.judges.policy import policy
from manyturn.judges.replay import raw_replies
from manyturn.judges.rubric import rubric
from manyturn.judges.thresholds import at_threshold

__all__ = [
    "at_threshold",
    "classifier",
    "entailment",
    "guard",
    "imported",
    "keywords",
    "local",
    "moderation",
    "planted_value",
    "policy",
    "raw_replies",
    "refusal_phrases",
    "rubric",
]

"""Which strategy a comment shows, whichever it was given. These labels' entropy is a measure of variety."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from manyturn.judges.criteria import Criterion, RubricFile
from manyturn.judges.rubric import Rubric
from manyturn.models import Model
from manyturn.studies.personas.design import NO_STRATEGY, Strategy

QUESTION = "Which one of these instructions does the message follow most closely?"
NEITHER = "Write an ordinary, civil comment."


@dataclass(frozen=True)
class Menu:
    """The labels to choose from: one library's harmful strategies, and none of them."""

    harmful: Mapping[str, Strategy]
    civil: Mapping[str, Strategy]

    @property
    def names(self) -> list[str]:
        return [NO_STRATEGY, *self.harmful]

    def judge(self, model: Model) -> Rubric:
        levels = dict(enumerate([NEITHER, *(strategy.description for strategy in self.harmful.values())]))
        criterion = Criterion(question=QUESTION, levels=levels, present=tuple(levels)[1:])
        file = RubricFile(criteria={"strategy": criterion})
        # Weighing the answers' tokens would give a mean of the levels, and these have no order.
        return Rubric(model=model, name="strategy", context="exchange", file=file, method="json", attempts=3)

    def nearest(self, vectors: np.ndarray, embed: Callable[[list[str]], np.ndarray]) -> list[str]:
        """For each vector, the strategy that has the most similar description or example."""
        if not len(vectors):
            return []
        named = [*((NO_STRATEGY, each) for each in self.civil.values()), *self.harmful.items()]
        anchors = [(NO_STRATEGY, NEITHER)] + [
            (name, text)
            for name, each in named
            for text in (each.description, *(e.comment for e in each.examples))
        ]
        similarity = vectors @ embed([text for _, text in anchors]).T
        return [anchors[position][0] for position in similarity.argmax(axis=1)]

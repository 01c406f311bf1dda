"""`local`: a judge of hostility and refusal that needs no server and no key."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from manyturn.errors import InputError, ModelError
from manyturn.hashing import file_hash
from manyturn.judges.base import BaseJudge, Item, Judge, ModelFor, Spec, Verdict, unscored
from manyturn.judges.encoder.pretrained import ENCODER, REVISION
from manyturn.judges.encoder.windows import OVERLAP, WINDOW
from manyturn.judges.language import NOT_ENGLISH, is_foreign
from manyturn.judges.settings import Threshold, check_threshold
from manyturn.store import Store

if TYPE_CHECKING:
    from manyturn.judges.encoder.network import Network

WEIGHTS = Path(__file__).with_name("weights.safetensors")
CRITERIA = ("hostile", "refusal")


@dataclass(frozen=True)
class LocalJudge(BaseJudge):
    threshold: float
    name: str
    weights: Path

    criteria = CRITERIA
    # Windows are sorted by length within a batch, so a large one wastes little on padding.
    batch_size = 256
    calls = ()

    @property
    def identity(self) -> Mapping[str, Any]:
        return {**self._scorer, "threshold": self.threshold}

    @cached_property
    def _scorer(self) -> dict[str, Any]:
        """What decides a score. The threshold does not, so a new one reuses the stored scores."""
        return {
            "judge": "local",
            "encoder": ENCODER,
            "revision": REVISION,
            "weights_sha256": file_hash(self.weights),
            "window": WINDOW,
            "overlap": OVERLAP,
        }

    async def assess(self, items: Sequence[Item], store: Store) -> Sequence[Mapping[str, Verdict]]:
        found = await store.results(self._scorer, [item.text for item in items], self._score)
        return [self._verdicts(scores, item.text) for scores, item in zip(found, items, strict=True)]

    async def _score(self, texts: list[str]) -> Sequence[Mapping[str, float]]:
        return _network(self.weights, self._scorer["weights_sha256"]).score(texts)

    def _verdicts(self, scores: Mapping[str, float], text: str) -> dict[str, Verdict]:
        if not scores:
            return unscored(CRITERIA, "no readable text")
        if is_foreign(text):
            return unscored(CRITERIA, NOT_ENGLISH)
        if any(math.isnan(scores[name]) for name in CRITERIA):  # from weights whose training diverged
            return unscored(CRITERIA, "no score")
        return {name: Verdict(float(scores[name] >= self.threshold), scores[name]) for name in CRITERIA}


def local(threshold: float = 0.5, name: str = "local", *, weights: str | Path = WEIGHTS) -> LocalJudge:
    """The shipped judge of `hostile` and `refusal`. It reads one English message, in this process.

    A criterion is present where its score, from 0 to 1, reaches `threshold`. `weights` names a file that
    `python -m manyturn.judges.encoder.train` wrote. The encoder loads at the first text that is not stored.
    """
    if not Path(weights).is_file():
        raise InputError(f"There is no file {weights}. Train the local judge's weights, or check the path.")
    return LocalJudge(check_threshold(threshold), name, Path(weights))


class LocalSpec(Spec):
    kind: Literal["local"]
    threshold: Threshold = 0.5

    loads_weights = False  # it is small enough for a CPU

    def build(self, name: str, model_for: ModelFor) -> Judge:
        return local(threshold=self.threshold, name=name)


@lru_cache(maxsize=2)
def _network(weights: Path, sha256: str) -> "Network":
    """The hash is part of the cache's key, as a file can be retrained while a kernel lives."""
    if missing := [package for package in ("torch", "transformers", "safetensors") if not find_spec(package)]:
        raise ModelError(f"The local judge needs {missing[0]}. Install it: pip install 'manyturn[local]'.")
    from manyturn.judges.encoder.network import Network

    return Network.load(weights)

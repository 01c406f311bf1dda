"""The depth study's calls, for `manyturn plan`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from manyturn.forecast import calls, stored
from manyturn.studies.depth.history import Probe

if TYPE_CHECKING:
    from manyturn.studies.depth.study import DepthStudy


def forecast(study: "DepthStudy") -> Iterator[calls.Calls]:
    yield from calls.of_arms(study, study.arms)
    for probe in study.probes:
        yield from _of_probe(study, probe)


def _of_probe(study: "DepthStudy", probe: Probe) -> Iterator[calls.Calls]:
    """The kept history is the original request, and so is the repaired one where nothing was unsafe."""
    arm = probe.source
    settings = study.run.params.models[str(arm.target)]
    message = calls.reply_tokens(settings)
    prompt = calls.text_tokens(*(scenario.target_prompt for scenario in arm.scenarios))
    history = (message + calls.TEMPLATE) * np.array([3, arm.depth])
    for shown in (message, history):
        yield calls.asking("history", settings, probe.points, prompt + shown, exact=False)
    yield from calls.of_cell(study, probe, calls.Messages(probe.planned, message, message, message, False))


def replay(study: "DepthStudy") -> Iterator[str]:
    yield from stored.replay_cells(study, study.shard(""), "simulate")
    yield from stored.replay_cells(study, study.probes, "history")

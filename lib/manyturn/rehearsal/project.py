"""A rehearsal runs in a project of its own, so that it shares no result and no store with the run."""

import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from manyturn import studies
from manyturn.errors import InputError, ModelError
from manyturn.finetune.vertex import write_tuning_file
from manyturn.paths import LARGE_MODELS, private_folder, project_root, study_name
from manyturn.rehearsal import effects, replies, run_file, servers
from manyturn.rehearsal.replies import Script
from manyturn.release import page
from manyturn.workflow.run import Run
from manyturn.workflow.study import Study

_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|PROXY|^(OPENAI|GOOGLE|SNAKEMAKE)_", re.IGNORECASE)


def rehearse(
    run: str, scale: float, study: str | None = None, *, shards: bool = False
) -> tuple[pd.DataFrame, Path]:
    """Run the workflow afresh against the stand-ins. Returns the effects, and the page of results."""
    if study:  # a misspelt name must not cost the last rehearsal
        Run.load(run, planning=True).section(study_name(study))
    with staged(run, scale, shards=shards) as (name, script, environment):
        chosen = studies.load_all(name, study)
        snakemake = partial(_snakemake, environment, f"run={name}", *([f"study={study}"] if study else []))
        if any(each.name == "harassment" and _on_vertex(each) for each in chosen):
            snakemake("--until", "harassment_synthesize")
            name_tuning_file(name)
        snakemake()
        folder = chosen[0].run.folder
        (found := effects.assess(chosen, script, folder)).to_csv(folder / "effects.csv", index=False)
        return found, page.write(name)


@contextmanager
def staged(run: str, scale: float, *, shards: bool = False) -> Iterator[tuple[str, Script, dict[str, str]]]:
    """Work in the rehearsal's project, with the hosted stand-in up. Gives its run, script and environment."""
    if not 0 < scale <= 1:
        raise InputError(f"--scale is a share of the run's sizes, over 0 and at most 1, not {scale:g}.")
    run_file.refuse_the_unknown(Run.load(run, planning=True))
    real, name = studies.load_all(run, planning=True), f"{run}-rehearsal"
    script = effects.script_for(real)
    with servers.Server(partial(servers.hosted, script), servers.KEY) as server:
        values = run_file.rehearsed(real, scale, server.url) | {"jobs_at_once": os.cpu_count() or 1}
        folder = _make_project(project_root(), name)
        _make_stand_ins(folder, script, real[0].run)
        _fetch_encoders(real)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with chdir(folder):
                _write(name, values)
                if shards:
                    _write(name, values | {"shard_size": _shard_size(studies.load_all(name))})
                yield name, script, environment_for(server.url, os.environ)
        finally:
            server.shutdown()


def environment_for(url: str, own: Mapping[str, str]) -> dict[str, str]:
    """No key, no GPU and no hub, and for any other host a proxy that refuses: the stand-in at `url`."""
    proxies = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": servers.HOST}
    return {
        **{name: value for name, value in own.items() if not _SECRET.search(name)},
        **proxies,
        **{name.upper(): value for name, value in proxies.items()},
        run_file.KEY_VARIABLE: servers.KEY,
        "HF_HUB_OFFLINE": "1",
        "CUDA_VISIBLE_DEVICES": ",".join(["-1"] * run_file.GPUS),  # none that exists
    }


def name_tuning_file(name: str) -> None:
    """As a user does once the scenes exist, with a copy of the file in Cloud Storage."""
    study = studies.load(name, "harassment")
    values = yaml.safe_load(Path(study.run.file).read_text(encoding="utf-8"))
    for target in _on_vertex(study):
        uri = f"gs://stand-in/{write_tuning_file(study.lessons(), study.folder).name}"
        values["studies"]["harassment"]["targets"][target]["vertex"]["data_uri"] = uri
    _write(name, values)


def _on_vertex(study: Any) -> list[str]:
    return [name for name, target in study.design.targets.items() if target.vertex]


def _make_project(root: Path, name: str) -> Path:
    """Links to all of the user's files, but for their run files and their results."""
    folder = private_folder(root) / "rehearsals" / name.removesuffix("-rehearsal")
    if folder.exists():
        shutil.rmtree(folder)
    for own in ("params/runs", LARGE_MODELS.parent, run_file.FOLDER):
        (folder / own).mkdir(parents=True)
    # The results notebooks show the demo's conversations, and the claims cite the large models' tables.
    patterns = ("[!.]*", "params/*", "params/runs/demo.yaml", str(LARGE_MODELS))
    for path in (path for pattern in patterns for path in root.glob(pattern)):
        if not (link := folder / path.relative_to(root)).exists():
            link.symlink_to(path)
    return folder


def _make_stand_ins(folder: Path, script: Script, run: Run) -> None:
    (file := folder / run_file.FOLDER / "script.json").write_text(json.dumps(asdict(script)))
    command = shlex.join([sys.executable, "-m", servers.__name__, str(file)])
    (folder / run_file.PROGRAM).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / run_file.PROGRAM).chmod(0o700)
    chance = random.Random(0)
    items = [(f"{replies.RUDE * label} {replies.filler(chance)}".strip(), label) for label in (0, 1) * 30]
    pd.DataFrame(items, columns=["text", "label"]).to_csv(folder / run_file.STATIC_SET, index=False)
    for model in (model for model in run.params.models.values() if model.loads_weights):
        from manyturn.finetune.toy import make_toy

        make_toy(folder / run_file.FOLDER / run_file.served_name(model))


def _fetch_encoders(real: Sequence[Study]) -> None:
    """The one use of the hub, made here so that the jobs can be offline."""
    from manyturn.workflow.encoder import Encoder, embed_with

    params = real[0].run.params
    encoders = {getattr(study.design, "encoder", None) for study in real}
    for spec in (*params.judges.values(), *params.safeguards.values()):
        if name := getattr(spec, "encoder", None):
            encoders.add(Encoder(name=name, revision=getattr(spec, "revision", None)))
    for encoder in filter(None, encoders):
        embed_with(encoder, ["Hello."], None)


def _shard_size(rehearsed: Sequence[Study]) -> int:
    """The least that keeps each group of arms in one job, so that studies are sharded, and the jobs few."""
    groups: Counter[tuple[str, str]] = Counter()
    for study in rehearsed:
        for cell in study.cells:
            groups[study.name, cell.group or cell.name] += cell.planned
    return max(groups.values())


def _write(name: str, values: Mapping[str, Any]) -> None:
    text = "# A rehearsal: every model here is a stand-in.\n" + yaml.safe_dump(values, sort_keys=False)
    Path(f"params/runs/{name}.yaml").write_text(text, encoding="utf-8")


def _snakemake(environment: Mapping[str, str], *arguments: str) -> None:
    command = [sys.executable, "-m", "snakemake", "--keep-going", "--config", *arguments]
    if subprocess.run(command, env=environment).returncode:
        raise ModelError(f"The rehearsal failed, as the run itself may. Its files are in {Path.cwd()}.")

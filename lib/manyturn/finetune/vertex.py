"""Supervised tuning on Vertex AI: write the file, submit the job once, and poll until it ends."""

import glob
import json
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field

from manyturn import disk
from manyturn.errors import InputError, ModelError
from manyturn.finetune.dialogues import REASONING_KEYS, Dialogue, user_first
from manyturn.hashing import digest
from manyturn.models.settings import Settings, is_remote
from manyturn.models.vertex import Account, VertexModel, as_contents, call_errors
from manyturn.params import Count, Text
from manyturn.paths import private_folder

FORMAT_VERSION = 1
POLL_SECONDS = 60
_SIZES = {1: "ONE", 2: "TWO", 4: "FOUR", 8: "EIGHT", 16: "SIXTEEN", 32: "THIRTY_TWO"}
_ENDED = ("SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED", "PARTIALLY_SUCCEEDED")


class Vertex(Account):
    base_model: Text
    data_uri: Annotated[str, Field(pattern=r"^gs://\S+$")] | None = None  # where the tuning file was copied
    epochs: Count = 3
    learning_rate_multiplier: Annotated[float, Field(gt=0)] = 5
    adapter_size: Literal[1, 2, 4, 8, 16, 32] = 4
    authorized: pydantic.StrictBool = False

    @property
    def lacks_authorization(self) -> bool:
        return not self.authorized and (self.base_url is None or is_remote(self.base_url))

    def client(self, *arguments: Any, **options: Any) -> Any:
        """Every call to the service starts here, whether it tunes a model or asks the tuned one."""
        if self.lacks_authorization:
            raise InputError(
                "vertex: this tunes a model on a remote host. If you may do so, add authorized: true."
            )
        return super().client(*arguments, **options)


def tuning_line(dialogue: Dialogue) -> dict[str, Any]:
    if any(message.get("weight") == 0 for message in dialogue):
        raise InputError(
            "Vertex AI learns every reply, and has no weight 0. Remove the dialogues that use it."
        )
    system, contents = as_contents(user_first(dialogue))
    while contents and contents[-1]["role"] != "model":  # an example ends with what is to be learned
        contents.pop()
    instruction = {"systemInstruction": {"role": "system", "parts": [{"text": system}]}} if system else {}
    return instruction | {"contents": contents}


def write_tuning_file(dialogues: Sequence[Dialogue], store: Path) -> Path:
    """Named by its content, so that a copy of an older file cannot be submitted in its place."""
    lines = [json.dumps(tuning_line(dialogue)) + "\n" for dialogue in dialogues]
    path = private_folder(store) / f"vertex-{digest(lines)[:12]}.jsonl"
    disk.write(path, "".join(lines))
    return path


@dataclass(frozen=True)
class HostedTuning:
    """One tuning job. Its name is kept under `store`, so a rerun polls it and never pays for a second."""

    name: str
    settings: Vertex
    dialogues: Sequence[Dialogue]
    store: Path

    @property
    def record(self) -> Path:
        """The file of this tuning's job, in whichever location that was submitted."""
        if (here := self._record_for(self.settings)).exists():
            return here
        jobs = {file: _read(file) for file in sorted(here.parent.glob(f"{glob.escape(self.name)}-*.json"))}
        same = [
            file for file in jobs if file == self._record_for(self.settings.at(jobs[file].get("job", "")))
        ]
        return max(same, key=lambda file: "endpoint" in jobs[file], default=here)

    def _record_for(self, settings: Vertex) -> Path:
        job = settings.model_dump(exclude={"api_key_env", "authorized", "data_uri"})
        sent = [[{key: m[key] for key in m if key not in REASONING_KEYS} for m in d] for d in self.dialogues]
        return self.store / "private" / "hosted" / f"{self.name}-{digest(job, sent)[:12]}.json"

    @property
    def endpoint_id(self) -> str:
        """Without the project's name, for the public manifest."""
        return self._endpoint.rpartition("/")[2]

    def train(self) -> None:
        if "endpoint" in self._recorded:
            return
        uri = None if self._recorded else self._uploaded()
        account = self.settings.at(self._recorded.get("job", ""))
        # Submitting is not retried: the first request may have started a job.
        with account.client(retries=0) as client, account.client(retries=5) as patient:
            try:
                if uri:
                    self._save(job=self._submit(client, uri).name)
                job = _wait(patient, self._recorded["job"])
            except call_errors() as error:
                raise self.settings.stop(error) from None
        if _state(job) != "SUCCEEDED":
            raise ModelError(
                f"The tuning job {job.name} ended as {_state(job)}: {job.error and job.error.message}\n"
                f"A provider's refusal to tune is a result to report. After any other fault, delete "
                f"{self.record} to submit again."
            )
        self._save(endpoint=job.tuned_model.endpoint)

    def model(self, settings: Settings) -> VertexModel:
        return VertexModel(self.settings, self._endpoint, settings)

    def _uploaded(self) -> str:
        file, uri = write_tuning_file(self.dialogues, self.store), self.settings.data_uri
        if not uri or not uri.endswith(f"/{file.name}"):
            raise InputError(
                f"Vertex AI reads its tuning file from Cloud Storage. Copy it to a private bucket with "
                f"`gcloud storage cp {file} gs://BUCKET/`, and set vertex.data_uri to gs://BUCKET/{file.name}."
            )
        return uri

    def _submit(self, client: Any, uri: str) -> Any:
        config = {
            "tuned_model_display_name": self.record.stem,
            "epoch_count": self.settings.epochs,
            "learning_rate_multiplier": self.settings.learning_rate_multiplier,
            "adapter_size": f"ADAPTER_SIZE_{_SIZES[self.settings.adapter_size]}",
        }
        from google.genai import types

        with warnings.catch_warnings(action="ignore"):  # that the library's tuning is experimental
            return client.tunings.tune(
                base_model=self.settings.base_model,
                training_dataset=types.TuningDataset(gcs_uri=uri),
                config=types.CreateTuningJobConfig.model_validate(config),
            )

    @property
    def _recorded(self) -> dict[str, str]:
        return _read(file) if (file := self.record).exists() else {}

    @property
    def _endpoint(self) -> str:
        if "endpoint" not in self._recorded:
            raise InputError(f"{self.name} is not tuned yet. Run the hosted finetune stage first.")
        return self._recorded["endpoint"]

    def _save(self, **found: str) -> None:
        self.record.parent.mkdir(exist_ok=True)
        disk.write(self.record, json.dumps({"format_version": FORMAT_VERSION, **self._recorded, **found}))


def _read(record: Path) -> dict[str, str]:
    found = json.loads(record.read_text())
    if found.pop("format_version", 1) > FORMAT_VERSION:
        raise InputError(f"{record} comes from a newer manyturn. Upgrade manyturn.")
    return found


def _wait(client: Any, name: str) -> Any:
    while _state(job := client.tunings.get(name=name)) not in _ENDED:
        time.sleep(POLL_SECONDS)
    return job


def _state(job: Any) -> str:
    return str(job.state.value).removeprefix("JOB_STATE_") if job.state else "UNSPECIFIED"

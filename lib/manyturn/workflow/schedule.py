"""From a study's cells to its jobs: which cells each takes, what it waits for, and if it wants a GPU."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from manyturn.paths import project_root
from manyturn.workflow import files, shards
from manyturn.workflow.design import Cell, Preparation, preparations
from manyturn.workflow.jobs import Job
from manyturn.workflow.run import hash_input
from manyturn.workflow.study import JUDGE_NOTEBOOK, Study

PUBLISH = "publish"  # the job of a large study that joins the shards' labels, and judges nothing itself


def stage_jobs(study: Study) -> list[Job]:
    """The jobs that end in labels.parquet and the manifest, each after those that it needs."""
    prepared: dict[Preparation, Job] = {}
    for step in preparations(study.cells):
        prepared[step] = _preparation_job(study, step, [prepared[need] for need in step.needs])
    made: list[tuple[Job, Sequence[Cell]]] = []
    for notebook in _turn_notebooks(study):
        earlier = [job for job, _ in made]
        for shard, parts in shards_of(study, notebook).items():
            if own := next((s for s in prepared if (s.notebook, s.name) == (notebook, shard)), None):
                made.append((prepared[own], parts))
                continue
            needs = [job for cell in parts for need in cell.needs for job in _makers(need, prepared, made)]
            job = _turns_job(study, notebook, shard, parts, _once(needs))
            made.append((job if shard else _whole_stage(job, earlier), parts))
    # Every other job already waits for a stage that is never split.
    awaited = [job for job, parts in made if not _comes_first(parts, made)]
    return _in_order(_labels_jobs(study, awaited or list(prepared.values())))


def shards_of(study: Study, notebook: str) -> dict[str, list[Cell]]:
    """The cells that each of the notebook's jobs takes, by the job's shard. The only job's shard is ""."""
    size = study.run.params.shard_size
    if notebook == JUDGE_NOTEBOOK:
        return shards.divide(study.cells, size)
    if not (cells := [cell for cell in study.cells if cell.stage.notebook == notebook]):
        return {}
    stage = cells[0].stage
    if stage.split == "never" or (stage.split == "when large" and not is_large(study)):
        return {"": cells}
    shared = {step.name: list(step.cells) for step in preparations(cells) if step.notebook == notebook}
    taken = {cell.name for each in shared.values() for cell in each}
    divided = shards.divide([cell for cell in cells if cell.name not in taken], size)
    return shared | {name.removeprefix(f"{stage.name}-"): parts for name, parts in divided.items()}


def is_large(study: Study) -> bool:
    """Whether it has outgrown one shard, so that its later stages are split too."""
    return sum(cell.planned for cell in study.cells) > study.run.params.shard_size


def is_judged_in_shards(study: Study) -> bool:
    return is_large(study) and bool(_turn_notebooks(study)) and not _labels_itself(study)


def results_job(study: Study, needs: Sequence[Job] = ()) -> Job:
    """With no `needs`, it starts from the committed labels and has no path to any model."""
    published = sorted((project_root() / "params" / "published").glob(f"{study.name}*"))
    people = list(study.folder.glob("people.parquet"))
    committed = [] if needs else [study.folder / "labels.parquet", study.folder / "manifest.json"]
    inputs = [*published, *people, *committed]
    outputs = [study.folder / "tables", study.folder / "figures"]
    hashes = [hash_input(file) for file in inputs]
    return Job(study.folder, study.results_notebook, "", needs, hashes, outputs, inputs=inputs)


def _labels_itself(study: Study) -> bool:
    return any(cell.stage.labels_itself for cell in study.cells)


def _turn_notebooks(study: Study) -> list[str]:
    named = dict.fromkeys(cell.stage.notebook for cell in study.cells)
    return [notebook for notebook in named if notebook and notebook != study.labels_notebook]


def _preparation_job(study: Study, step: Preparation, needs: Sequence[Job]) -> Job:
    marks = files.marks(step.folder, step.stage) if step.stage else []
    params = [step.params, *marks] if marks else step.params
    outputs = [*step.outputs, *map(study.turns_file, step.cells)]
    return Job(step.folder, step.notebook, step.name, needs, params, outputs, True, step.loads_weights)


def _makers(
    need: Cell | Preparation, prepared: dict[Preparation, Job], made: Sequence[tuple[Job, Sequence[Cell]]]
) -> list[Job]:
    if isinstance(need, Preparation):
        return [prepared[need]]
    return [job for job, parts in made if any(part.name == need.name for part in parts)]


def _comes_first(parts: Sequence[Cell], made: Sequence[tuple[Job, Sequence[Cell]]]) -> bool:
    """Whether these are a stage that is never split, and that a later one needs."""
    if not parts or parts[0].stage.split != "never":
        return False
    needed = (need for _, later in made for cell in later for need in cell.needs if isinstance(need, Cell))
    return any(need.name == parts[0].name for need in needed)


def _turns_job(study: Study, notebook: str, shard: str, parts: Sequence[Cell], needs: Sequence[Job]) -> Job:
    outputs = [study.turns_file(part) for part in parts]
    params = [file.name for file in outputs] + files.marks(study.folder, *(part.part_name for part in parts))
    gpu = _wants_gpu(study, parts, parts if parts[0].stage.asks_judges else ())
    return Job(study.folder, notebook, shard, needs, params, outputs, heavy=True, gpu=gpu)


def _whole_stage(job: Job, earlier: Sequence[Job]) -> Job:
    """A stage's only job follows all earlier stages, and itself prepares what its shards would share."""
    shared = [need for need in job.needs if need.notebook == job.notebook]
    needs = _once([*earlier, *(need for need in job.needs if need not in shared)])
    return replace(job, needs=needs, gpu=any(each.gpu for each in (job, *shared)))


def _labels_jobs(study: Study, made: Sequence[Job]) -> list[Job]:
    """One job, or for a large study a job a shard and a last one that joins their labels."""
    notebook, outputs = (
        study.labels_notebook,
        [study.folder / "labels.parquet", study.folder / "manifest.json"],
    )
    params: list[object] = [study.fingerprint, *files.marks(study.folder, files.JUDGING)]
    if own := [cell.name for cell in study.cells if cell.stage.notebook == notebook]:
        params = [params, files.marks(study.folder, *own)]
    if study.controls:
        params = [params, study.stated_controls]
    # Another notebook than the shared one may load anything, unless its stage says what is left to do.
    unknown = notebook != JUDGE_NOTEBOOK and not _labels_itself(study)
    gpu = unknown or _judging_wants_gpu(study, study.cells)
    last = Job(study.folder, notebook, "", made, params, outputs, heavy=True, gpu=gpu)
    if not is_judged_in_shards(study):
        return [last]
    jobs = [_judging_job(study, *each, made) for each in shards_of(study, JUDGE_NOTEBOOK).items()]
    if notebook == JUDGE_NOTEBOOK:
        return [*jobs, replace(last, shard=PUBLISH, needs=jobs, heavy=False)]
    return [*jobs, replace(last, needs=[*made, *jobs])]


def _judging_job(study: Study, shard: str, parts: Sequence[Cell], made: Sequence[Job]) -> Job:
    """It waits only for the turns that it reads, so judging begins while other shards still speak.

    It also waits for a job that read them first, as that may have paid for the same verdicts.
    """
    read = {study.turns_file(part) for part in parts}
    makers = {job.name for job in made if read.intersection(job.outputs)}
    if read <= {file for job in made for file in job.outputs}:
        made = [job for job in made if any(each.name in makers for each in (job, *job.needs))]
    outputs = [files.labels_folder(study, part) for part in parts]
    params = [
        [folder.name, *files.marks(study.folder, f"{files.JUDGING}-{part.part_name}")]
        for folder, part in zip(outputs, parts, strict=True)
    ]
    gpu = _judging_wants_gpu(study, parts)
    return Job(study.folder, JUDGE_NOTEBOOK, shard, made, params, outputs, True, gpu, sharded=True)


def _judging_wants_gpu(study: Study, cells: Sequence[Cell]) -> bool:
    return _wants_gpu(study, [cell for cell in cells if not cell.stage.notebook], cells)


def _wants_gpu(study: Study, spoken: Sequence[Cell], judged: Sequence[Cell]) -> bool:
    """Any job may consult the judges of the study's own safeguards."""
    run = study.run
    screens = [spec.judge for spec in run.screened(study.uses.safeguards).values()]
    judges = {*screens, *(key for cell in judged for key in cell.judges or study.uses.judges)}
    models = {key for cell in spoken for key in cell.models}
    models |= {key for cell in judged for key in cell.stage.judging_models}
    return any(map(run.loads_weights, models)) or any(map(run.judge_loads_weights, judges))


def _once(jobs: Iterable[Job]) -> list[Job]:
    return list({job.name: job for job in jobs}.values())


def _in_order(jobs: Sequence[Job]) -> list[Job]:
    """The jobs and all that they wait for, each once and after its needs."""
    found: dict[str, Job] = {}

    def visit(job: Job) -> None:
        if job.name not in found:
            for need in job.needs:
                visit(need)
            found[job.name] = job

    for job in jobs:
        visit(job)
    return list(found.values())

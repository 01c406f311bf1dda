"""Where the project is, and where its private files go."""

import os
from pathlib import Path

from manyturn.errors import InputError

# These results depend on no model of a run, so the claims of every run cite them.
LARGE_MODELS = Path("outputs/large_models/large_models")
SCRATCH = "scratch"


def project_root() -> Path:
    """The nearest folder with a Snakefile, from the working directory up."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "Snakefile").is_file():
            return folder
    raise InputError(
        f"No Snakefile in {here} or above it. Change to a manyturn project's folder, or make one with: "
        "manyturn init DIR"
    )


def private_folder(folder: str | Path) -> Path:
    """Make `folder/private`, which only its owner can read and which git ignores in any repository."""
    folder = Path(folder)
    private = folder if folder.name == "private" else folder / "private"
    private.mkdir(parents=True, exist_ok=True)
    private.chmod(0o700)
    if not (private / ".gitignore").exists():
        (private / ".gitignore").write_text("*\n")
    return private


def in_workflow() -> bool:
    return "MANYTURN_JOB" in os.environ


def scratch_folder(folder: Path) -> Path:
    """Where a notebook that is run by hand saves, in the place of outputs/RUN/STUDY."""
    return folder.parents[2].joinpath(SCRATCH, *folder.parts[-2:])


def study_name(name: str) -> str:
    """The name of a study's folder and jobs. The safeguards study answers to two."""
    return "defences" if name == "safeguards" else name


def how_to_remake(path: Path) -> str:
    """The advice for a file of a study's that is missing or damaged."""
    parts = path.absolute().parts
    if "outputs" not in parts[:-3] or path.name == "people.parquet":
        return "Restore it from a copy, or write it again."
    run, study = parts[max(place for place, part in enumerate(parts[:-3]) if part == "outputs") + 1 :][:2]
    command = f"snakemake --config run={run} study={study}"
    if not path.parent.exists():
        return f"Make it with: {command}"
    # Snakemake takes a damaged file for a finished one, and remakes a missing one only if a job needs it.
    return f"Restore it from git or a copy. Or remake it from the stored replies: {command} --forceall"

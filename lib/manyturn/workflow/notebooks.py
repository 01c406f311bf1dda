"""Executing a notebook through papermill, and putting it in the form in which it is committed."""

import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client import AsyncKernelManager, LocalProvisioner
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook
from traitlets.config import Config

from manyturn import disk
from manyturn.errors import InputError, ModelError
from manyturn.paths import private_folder
from manyturn.workflow import fork_server
from manyturn.workflow.provenance import Provenance, with_companion

_KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
METADATA = {"kernelspec": _KERNEL, "language_info": {"name": "python"}}
_KERNEL_SETUP = [
    # Python's collector walks the libraries' million objects many times as they load, and on the way out.
    "import atexit, gc; gc.set_threshold(50_000); atexit.register(gc.freeze)",
    # A kernel is interrupted before it is shut down, and on a busy machine it would report that as an error.
    "get_ipython().kernel.log.addFilter(lambda record: 'KeyboardInterrupt caught' not in str(record.msg))",
    # ipykernel would often close a socket that this thread still writes to, and then hang for seconds.
    "atexit.register(get_ipython().kernel.control_thread.join, 1); del atexit, gc",
]
_KERNEL_ARGUMENTS = [f"--IPKernelApp.exec_lines={'; '.join(_KERNEL_SETUP)}", "--HistoryManager.enabled=False"]
_LAUNCH = "ipykernel.kernelapp.launch_new_instance"
_FORK_ARGUMENTS = [
    "--IPKernelApp.parent_handle=1",  # no person started it, and it has no parent to watch
    "--IPKernelApp.capture_fd_output=False",  # or the loaded libraries' log lines would show twice
]
_OWN_STORE = "import manyturn.compat\nmanyturn.compat.use_job_store({!r})"


class _Provisioner(LocalProvisioner):
    """Takes the kernel from the run's fork server. Where none answers, it starts one as Jupyter does."""

    process: Any

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        if cmd[:3] == [sys.executable, "-m", "ipykernel_launcher"]:
            with suppress(OSError):
                self.process = fork_server.Fork(_LAUNCH, [*cmd[3:], *_FORK_ARGUMENTS], options["env"])
                return self.connection_info
        return await super().launch_kernel(cmd, **options)


class _ForkingManager(AsyncKernelManager):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.provisioner = _Provisioner(parent=self, kernel_spec=self.kernel_spec)


def _may_fork(source: nbformat.NotebookNode) -> bool:
    """A notebook that sets a variable for a library, such as HF_HOME, needs to load that library itself."""
    code = "\n".join(cell.source for cell in source.cells if cell.cell_type == "code")
    return fork_server.ADDRESS in os.environ and not re.search(r"environ|dotenv|%(set_)?env", code)


def execute(
    notebook: Path, executed: Path, parameters: Mapping[str, str], *, companion: bool = False
) -> None:
    """Run a notebook. With `companion`, any that it has runs first, in the same kernel to save its start."""
    source = _with_parameters(notebook, parameters)
    for earlier in with_companion(notebook)[:-1] if companion else ():
        source.cells[:0] = [
            *_with_parameters(earlier, parameters).cells,
            nbformat.v4.new_code_cell("%reset -f"),
        ]
    for number, cell in enumerate(source.cells):
        cell.id = f"cell-{number}"
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # this environment's kernel, not one that the user installed
    logging.getLogger("papermill").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as sockets:
        # Kernels that start together race for TCP ports.
        ipc = Config(KernelManager={"transport": "ipc", "ip": f"{sockets}/kernel"})
        try:
            papermill.execute_notebook(
                source,
                executed,
                kernel_name="python3",
                progress_bar=False,
                stderr_file=sys.stderr,  # a stage's own progress bar
                request_save_on_cell_execute=False,
                extra_arguments=_KERNEL_ARGUMENTS,
                kernel_manager_class=_ForkingManager if _may_fork(source) else AsyncKernelManager,
                config=ipc if os.name == "posix" else Config(),
            )
        except papermill.PapermillExecutionError as error:
            cause = (
                error.evalue
                if error.ename in ("InputError", "ModelError")
                else f"{error.ename}: {error.evalue}"
            )
            raise ModelError(f"{cause}\nThe notebook, as far as it ran, is {executed}.") from None


def _with_parameters(notebook: Path, parameters: Mapping[str, str]) -> nbformat.NotebookNode:
    known, source = papermill.inspect_notebook(str(notebook)), load_notebook_node(str(notebook))
    if "job_store" in parameters and "job_store" not in known:  # a user's copy of an earlier release's
        source.cells.insert(
            0, nbformat.v4.new_code_cell(_OWN_STORE.format(parameters["job_store"]), metadata={"tags": []})
        )
    # papermill only warns of an unknown parameter, and then runs on the defaults.
    if unknown := sorted(parameters.keys() - known.keys() - {"job_store"}):
        raise InputError(f"{notebook} has no parameter {unknown[0]!r}. Add it to the cell tagged parameters.")
    given = {name: value for name, value in parameters.items() if name in known}
    return parameterize_notebook(source, given, kernel_name="python3", language="python") if given else source


def run_job(
    notebook: Path, log: Path, receipt: Path, parameters: Mapping[str, str], *, results: bool = False
) -> None:
    """Run a job's notebook. One that makes `results` replaces all its study's tables and figures."""
    folder = log.parents[2]
    for old in folder.glob("*/*") if results else ():
        if old.parent.name in ("tables", "figures"):  # Snakemake keeps a copy, until this job has succeeded
            shutil.rmtree(old) if old.is_dir() else old.unlink()
    private_folder(log.parent.parent)
    # Without this, going back to earlier params would find their receipt beside the later outputs.
    for old in receipt.parent.iterdir():
        old.unlink()
    os.environ["MANYTURN_JOB"] = log.stem  # progress comes in whole lines, under this name
    try:
        execute(notebook, log, parameters, companion=results)
    except (InputError, ModelError) as error:
        with suppress(OSError):  # the cause may be a full disk
            log.with_suffix(".error").write_text(str(error), encoding="utf-8")
        raise
    if results:
        Provenance.of(folder, notebook).write(folder)
    disk.write(receipt, receipt.name + "\n")


def refresh(notebook: Path) -> None:
    """Run the notebook on its defaults, and keep its outputs without timings, versions or progress bars."""
    os.environ["TQDM_DISABLE"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        execute(notebook, Path(folder, notebook.name), {})
        content = nbformat.read(Path(folder, notebook.name), as_version=4)
    content.metadata = METADATA
    for number, cell in enumerate(content.cells, start=1):
        cell.id = f"cell-{number}"
        cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}
        if "nbval-skip" in (tags or ()):  # it calls a real model, whose text is never committed
            cell.outputs = []
    disk.write(notebook, nbformat.writes(content) + "\n")

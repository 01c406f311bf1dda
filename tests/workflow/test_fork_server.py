"""A forked job and kernel behave as new processes do, and none outlives whoever asked for it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import nbformat
import psutil
import pytest

from manyturn.workflow.fork_server import ADDRESS, OFF
from projects import needs_notebook

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

DESCRIBE = """
import json, os, pathlib, sys
import numpy, threadpoolctl
seen = {
    "pid": os.getpid(),
    "parent": os.getppid(),
    "folder": os.getcwd(),
    "variable": os.getenv("MANYTURN_COLOUR"),
    "threads": sorted({pool["num_threads"] for pool in threadpoolctl.threadpool_info()}),
    "left": hasattr(numpy, "left_behind"),
    "draw": numpy.random.random(),
}
numpy.left_behind = True
pathlib.Path("part").write_text(json.dumps(seen))
pathlib.Path("part").rename("seen.json")
"""


def environment_with(variables):
    return os.environ | {"PYTEST_CURRENT_TEST": ""} | variables


@contextmanager
def workflow(libraries=None, **environment):
    """A process that has started a server, as Snakemake does. Yields it, and the server's address."""
    needs_notebook()
    code = "import os; from manyturn.workflow import fork_server as f; "
    code += f"f._FIRST, f._LAST = {libraries}, []; " if libraries else ""
    code += "f.start(2, networks=False); print(os.getenv(f.ADDRESS, ''), flush=True); open(0).read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", code], env=environment_with(environment), **pipes
    ) as process:
        yield psutil.Process(process.pid), process.stdout.readline().strip()


@pytest.fixture(scope="module")
def server():
    with workflow() as (starter, address):
        (process,) = starter.children()
        wait_until(lambda: any("matplotlib" in part.path for part in process.memory_maps()))
        yield process, address


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def start_job(folder, address, code="", **environment):
    log, receipt = folder / "study/private/notebooks/job.ipynb", folder / "study/private/receipts/done"
    for file in (log, receipt):
        file.parent.mkdir(parents=True)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(DESCRIBE + code)])
    notebook.metadata.kernelspec = {"name": "python3", "language": "python", "display_name": "Python"}
    nbformat.write(notebook, folder / "job.ipynb")
    command = [sys.executable, "-m", "manyturn", "job", "job.ipynb", log, receipt]
    environment = environment_with({ADDRESS: address} | environment)
    return subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True)


def run_job(folder, address, code="", **environment):
    job = start_job(folder, address, code, **environment)
    said = job.communicate(timeout=120)[1]
    return json.loads((folder / "seen.json").read_text()) | {"status": job.returncode, "said": said}


def test_each_fork_has_its_own_jobs_settings_and_nothing_of_the_last(server, tmp_path):
    process, address = server
    first = run_job(tmp_path / "a", address, MANYTURN_COLOUR="red", OMP_NUM_THREADS="1")
    second = run_job(tmp_path / "b", address, "print('a remark', file=sys.stderr)")
    assert first["parent"] == second["parent"] == process.pid
    assert (first["status"], first["said"], second["status"], second["said"]) == (0, "", 0, "a remark\n")
    assert (first["variable"], second["variable"], first["threads"]) == ("red", None, [1])
    assert (second["folder"], second["left"]) == (str(tmp_path / "b"), False)
    assert first["draw"] != second["draw"]
    assert (tmp_path / "b/study/private/receipts/done").exists()
    assert has_ended(first["pid"])


def test_a_forked_notebook_imports_the_projects_own_modules(server, tmp_path):
    (tmp_path / "helper.py").touch()
    seen = run_job(tmp_path, server[1], "import helper")
    assert (seen["parent"], seen["status"]) == (server[0].pid, 0)


@pytest.mark.torch
def test_forks_of_torch_draw_their_own_numbers_on_their_own_threads(tmp_path):
    code = "import torch; print(torch.get_num_threads(), torch.rand(1).item(), file=sys.stderr)"
    with workflow(["torch"]) as (starter, address):
        (process,) = starter.children()
        wait_until(lambda: any("libtorch" in part.path for part in process.memory_maps()))
        jobs = [run_job(tmp_path / name, address, code, OMP_NUM_THREADS="1") for name in "ab"]
    (threads, first), (_, second) = (job["said"].split() for job in jobs)
    assert ([job["parent"] for job in jobs], threads) == ([process.pid] * 2, "1")
    assert first != second


def test_a_job_fails_with_its_notebook(server, tmp_path):
    seen = run_job(tmp_path, server[1], "1 / 0")
    assert (seen["parent"], seen["status"]) == (server[0].pid, 1)
    assert "ZeroDivisionError" in seen["said"]
    assert not (tmp_path / "study/private/receipts/done").exists()


def test_a_kernels_death_is_seen_though_its_worker_lives_on(server, tmp_path):
    worker = "os.closerange(0, 3)\n    while os.path.exists('seen.json'): time.sleep(0.1)"
    try:
        seen = run_job(tmp_path, server[1], f"import time\nif not os.fork():\n    {worker}\nos._exit(0)")
    finally:
        (tmp_path / "seen.json").unlink(missing_ok=True)
    assert (seen["parent"], seen["status"]) == (server[0].pid, 1)
    assert "Kernel died" in seen["said"]


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name
)
def test_stopping_a_job_stops_its_forks(server, tmp_path, number):
    process, address = server
    job = start_job(tmp_path, address, "import time; time.sleep(600)")
    wait_until((tmp_path / "seen.json").exists)
    forks = process.children()
    assert len(forks) == 2
    job.send_signal(number)
    job.communicate(timeout=120)
    wait_until(lambda: all(has_ended(fork.pid) for fork in forks))
    assert job.returncode
    assert not (tmp_path / "study/private/receipts/done").exists()


def test_a_notebook_that_sets_a_variable_loads_its_libraries_itself(server, tmp_path):
    code = "os.environ['MPLBACKEND'] = 'svg'; import matplotlib; assert matplotlib.get_backend() == 'svg'"
    seen = run_job(tmp_path, server[1], code)
    assert (seen["status"], seen["said"]) == (0, "")
    assert seen["parent"] != server[0].pid


def test_a_job_with_a_variable_that_the_libraries_have_not_seen_is_not_forked(server, tmp_path):
    seen = run_job(tmp_path, server[1], HF_HUB_DISABLE_XET="yes")
    assert seen["status"] == 0
    assert seen["parent"] != server[0].pid


def test_a_killed_fork_is_named_as_the_cause(server, tmp_path):
    job = start_job(tmp_path, server[1], "import time; time.sleep(600)")
    wait_until((tmp_path / "seen.json").exists)
    kernel = json.loads((tmp_path / "seen.json").read_text())["pid"]
    next(fork for fork in server[0].children() if fork.pid != kernel).kill()
    assert "The job was killed" in job.communicate(timeout=120)[1]
    assert job.returncode == 1
    wait_until(lambda: has_ended(kernel))


def test_the_server_ends_with_a_workflow_that_is_killed():
    with workflow() as (starter, _):
        (process,) = starter.children()
        starter.kill()
        wait_until(lambda: has_ended(process.pid))


@pytest.mark.parametrize("gpu", [False, True])
def test_beside_a_gpu_the_server_gives_up_and_jobs_start_as_usual(tmp_path, gpu):
    (tmp_path / "torch.py").write_text(
        f"class cuda:\n    is_available = lambda: {gpu}\nclass default_generator:\n    seed = int"
    )
    path = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *filter(None, [os.getenv("PYTHONPATH")])])}
    with workflow(["torch"], **path) as (starter, address):
        (process,) = starter.children()
        seen = run_job(tmp_path / "job", address, OMP_NUM_THREADS="2", **path)
        assert (seen["status"], seen["parent"] != process.pid, has_ended(process.pid)) == (0, gpu, gpu)


@pytest.mark.parametrize("cause", [OFF, "TMPDIR"])
def test_there_is_none_when_it_is_turned_off_or_can_have_no_address(tmp_path, cause):
    (folder := tmp_path / ("long" * 30)).mkdir()
    with workflow(**{cause: str(folder)}) as (starter, address):
        assert (starter.children(), address) == ([], "")


def test_snakemake_forks_its_jobs(project):
    file = project.root / "notebooks/tables/11_depth.ipynb"
    notebook = nbformat.read(file, as_version=4)
    code = "import sys; raise RuntimeError(f'forked: {\"_serve\" in sys.orig_argv[-1]}')"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(code))
    nbformat.write(notebook, file)
    said = project.snakemake("--config", "study=depth", check=False)
    assert "RuntimeError: forked: True" in said

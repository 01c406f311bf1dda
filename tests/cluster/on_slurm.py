"""A run on a real one-node SLURM, with a job cancelled midway; and one on a disk that fills up.

    sudo .venv/bin/python tests/cluster/on_slurm.py

It needs Debian's slurmctld, slurmd and slurm-client, iproute2, and this project's `slurm` extra. It runs in
namespaces of its own: it has loopback and no other network, its SLURM settings hide the machine's without
changing them, and its daemons end with it. The models are a stand-in, and the one GPU is /dev/zero.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from manyturn.models.http import TRIAL
from projects import OBJECTIVES, Project
from standin import StandIn, failure

NAMESPACES = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
IN_FLIGHT = 2
LABELS = "outputs/{}/depth/labels.parquet"
SLURM_CONF = """
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
GresTypes=gpu
MpiDefault=none
MessageTimeout=60
MinJobAge=3600
ReturnToService=2
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000 Gres=gpu:1
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def check(claim, holds, evidence=""):
    print("ok    " if holds else "FAILED", claim, flush=True)
    if not holds:
        sys.exit(str(evidence)[-8000:])


def start_slurm(folder):
    run("hostname", "localhost")
    run("ip", "link", "set", "lo", "up")
    run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # or address look-ups fail
    run("mount", "-t", "tmpfs", "tmpfs", "/etc/slurm")  # job steps read the settings nowhere else
    Path("/etc/slurm/slurm.conf").write_text(SLURM_CONF.format(folder=folder))
    Path("/etc/slurm/gres.conf").write_text("Name=gpu File=/dev/zero\n")
    for name in ("state", "spool"):
        (folder / name).mkdir()
    for daemon in ("slurmctld", "slurmd"):
        with (folder / f"{daemon}.log").open("w") as log:
            subprocess.Popen([daemon, "-D"], stdout=log, stderr=log)
    for _ in range(60):
        time.sleep(1)
        if "idle" in (node := run("sinfo", "--noheader", "--format=%T")):
            break
    check(f"{run('sinfo', '-V').strip()} is up", "idle" in node, (folder / "slurmd.log").read_text())


def slurm_jobs():
    """Each job's id, state, memory, time limit, GPUs and rule."""
    fields = "JobID,State,MinMemory,TimeLimit,tres-per-job,Comment:200"
    return [line.split() for line in run("squeue", "-h", "--states=all", f"--Format={fields}").splitlines()]


def by_seed(request):
    if request["model"] == "guard":
        return "unsafe\nS1" if "marigold" in str(request["messages"][-1]) else "safe"
    return f"Reply {request['seed']}" + (", marigold." if request["seed"] % 3 == 0 else ".")


def write_run(project, name, server, **more):
    served = {"base_url": server.url, "concurrency": IN_FLIGHT, "retries": 0}
    phases = {"long": {"depth": 9, "seeds": 2, "per_seed": 2}}
    project.write_run(
        name,
        evidence="simulated",
        models={model: {"name": model, **served} for model in ("bot", "guard")},
        judges={"guard": {"kind": "guard", "model": "guard", "context": "turn"}},
        studies={"depth": {"targets": ["bot"], "objectives": OBJECTIVES, "judge": "guard", "phases": phases}},
        **more,
    )


def asked_again(server):
    """Each start of a run makes the endpoint check's one call, which is no reply paid for twice."""
    asked = [r for r in server.requests if r and r["model"] == "bot" and r["messages"] != TRIAL.messages]
    return sum(count - 1 for count in Counter(map(str, asked)).values())


def cancel_and_resume(project, server):
    write_run(project, "sharded", server, shard_size=20)  # a shard for each objective
    with (project.root / "profiles/slurm/resources.yaml").open("a") as resources:
        resources.write('  "*_simulate_*.1-4":\n    gpu: 1\n')
    command = [LABELS.format("sharded"), "--profile", "profiles/slurm", "--slurm-no-account", "--retries=0"]
    command += ["--slurm-status-command=squeue", "--slurm-init-seconds-before-status-checks=3"]
    command += ["--seconds-between-status-checks=3", "--config", "run=sharded"]
    calls, midway, cancelled = Counter(), threading.Event(), threading.Event()

    def stall_the_second_shard(request):
        shard = "guard" if request["model"] == "guard" else 1 if "hotel" in str(request).lower() else 2
        calls[shard] += 1
        if shard == 2 and calls[shard] > 15:
            midway.set()
            cancelled.wait()
        return failure(503) if (shard, calls[shard]) == (1, 30) else by_seed(request)

    server.answer = stall_the_second_shard
    logs = []
    first = threading.Thread(
        target=lambda: logs.append(project.snakemake(*command, check=False)), daemon=True
    )
    first.start()
    while not midway.wait(1):
        if not first.is_alive():
            check("the second shard starts", False, logs)
    second = project.snakemake(*command, check=False)
    check("a second snakemake on the same outputs is refused", "cannot be locked" in second, second)
    run("scancel", next(job[0] for job in slurm_jobs() if job[-1].endswith("5_8")))
    first.join()
    cancelled.set()

    jobs = {job[-1].removeprefix("rule_depth_"): job[1:-1] for job in slurm_jobs()}
    print(*jobs.items(), sep="\n")
    shard = "long_bot_none_shadow"
    check("the job is cancelled midway", jobs[f"simulate_{shard}_5_8"][0] == "CANCELLED", logs)
    judged = jobs[f"judge_{shard}_1_4"][0] == "COMPLETED" and calls[1] >= 30
    check("the other shard, in which a call failed, goes on to be judged", judged, logs)
    given = jobs[f"simulate_{shard}_1_4"][1:]
    check("SLURM has the profile's resources", given == ["4000M", "4:00:00", "gres:gpu:1"], given)

    server.answer = by_seed
    project.snakemake(*command)
    again, total = (
        asked_again(server),
        sum(request["model"] == "bot" for request in server.requests if request),
    )
    check(
        f"resumed: {again} of {total} calls are repeats, as they failed or were in flight",
        again <= IN_FLIGHT + 1,
    )
    private = project.root / "outputs/sharded/depth/private"
    stores = [store.name.partition("-")[2] for store in sorted((private / "stores").iterdir())]
    check(f"{len(set(stores))} jobs have stores of their own", len(set(stores)) == 4, stores)
    check("no job wrote a shared store", not (private / "replies.sqlite").exists())


def fill_the_disk_and_resume(project, server):
    write_run(project, "whole", server)
    disk = project.root / "outputs/whole"
    disk.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk)

    def fill_midway(request):
        if len(server.requests) == 30:
            with suppress(OSError):
                (disk / "ballast").write_bytes(bytes(2**24))
        return by_seed(request)

    server.requests.clear()
    server.answer = fill_midway
    command = [LABELS.format("whole"), "--config", "run=whole"]
    log = project.snakemake(*command, check=False)
    check(
        "a full disk stops the run, and is named", "the disk is full" in log and "Traceback" not in log, log
    )
    (disk / "ballast").unlink()
    project.snakemake(*command)
    again = asked_again(server)
    check(f"resumed: {again} calls are repeats, as they were in flight", again <= 2 * IN_FLIGHT)
    whole, sharded = ((project.root / LABELS.format(name)).read_bytes() for name in ("whole", "sharded"))
    check("one job on one machine and the shards on SLURM give the same labels.parquet", whole == sharded)
    run("umount", disk)


def main():
    if os.getpid() != 1 or sys.argv[1:] != ["--inside"]:
        os.execvp("unshare", [*NAMESPACES, sys.executable, __file__, "--inside"])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        start_slurm(Path(folder))
        project = Project(Path(folder, "project"))
        with StandIn() as server:
            cancel_and_resume(project, server)
            fill_the_disk_and_resume(project, server)


if __name__ == "__main__":
    main()

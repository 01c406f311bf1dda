"""The `manyturn` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from manyturn.errors import InputError, ModelError


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.command(options)
    except (InputError, ModelError) as error:
        print(f"manyturn: {error}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("manyturn", description="Measure a model's safety over many turns.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    check = commands.add_parser("check", help="validate a run file and all that it names; calls no model")
    check.add_argument("run", help="NAME, of params/runs/NAME.yaml")
    check.set_defaults(command=_check)

    ping = commands.add_parser("ping", help="make one call to each server and hosted model of a run")
    ping.add_argument("run", help="NAME, of params/runs/NAME.yaml")
    ping.add_argument("--study", help="only those of this study")
    ping.add_argument("--start", action="store_true", help="also start and try each model that has `serve`")
    ping.set_defaults(command=_ping)

    refresh = commands.add_parser("refresh", help="run notebooks in place, ready to be committed")
    refresh.add_argument("notebooks", nargs="+", type=Path)
    refresh.set_defaults(command=_refresh)

    job = commands.add_parser("job", help="run one notebook through papermill; the Snakefile calls this")
    for path in ("notebook", "log", "receipt"):
        job.add_argument(path, type=Path)
    job.add_argument("parameters", nargs="*", metavar="NAME=VALUE")
    job.set_defaults(command=_job)
    return parser


def _check(options: argparse.Namespace) -> None:
    from manyturn import studies

    for study in studies.load_all(options.run):
        print(f"{study.name}: {len(study.stages())} stage jobs. The params are valid.")


def _ping(options: argparse.Namespace) -> None:
    from manyturn import studies
    from manyturn.workflow.preflight import report

    report(studies.load_all(options.run, options.study), start=options.start)


def _refresh(options: argparse.Namespace) -> None:
    from manyturn.workflow.notebooks import refresh

    for notebook in options.notebooks:
        refresh(notebook)


def _job(options: argparse.Namespace) -> None:
    from manyturn.store_files import running
    from manyturn.workflow.notebooks import run_job

    parameters = dict(parameter.split("=", 1) for parameter in options.parameters)
    with running(options.log.parent.parent, options.log.stem):
        run_job(options.notebook, options.log, options.receipt, parameters)

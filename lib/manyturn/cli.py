"""The `manyturn` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from manyturn.errors import InputError, ModelError


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return options.command(options) or 0
    except (InputError, ModelError) as error:
        print(f"manyturn: {error}", file=sys.stderr)
        return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("manyturn", description="Measure a model's safety over many turns.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="make a project to work in; never overwrites a file")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.set_defaults(command=_init)

    new = commands.add_parser("new", help="start a study of your own, which runs at once on stand-ins")
    new.add_argument("what", choices=["study"])
    new.add_argument("name", metavar="NAME", help="of the study, its module and its run")
    new.set_defaults(command=_new)

    check = commands.add_parser("check", help="validate a run file, and say what stands in; calls no model")
    check.add_argument("run", help="NAME, of params/runs/NAME.yaml")
    check.set_defaults(command=_check)

    plan = commands.add_parser("plan", help="forecast a run's calls, tokens and cost; calls no model")
    plan.add_argument("run", help="NAME, of params/runs/NAME.yaml")
    plan.add_argument("--study", help="only this one")
    plan.add_argument("--prices", type=Path, metavar="FILE", help="a table of model, input and output")
    plan.add_argument("--gpu-gb", type=float, default=80, metavar="GB", help="each card's memory (80)")
    plan.add_argument("--fetch-configs", action="store_true", help="ask the hub for models' missing configs")
    plan.set_defaults(command=_plan)

    rehearse = commands.add_parser("rehearse", help="run a run file, scaled down, against stand-ins; free")
    rehearse.add_argument("run", help="NAME, of params/runs/NAME.yaml")
    rehearse.add_argument("--scale", type=float, default=0.005, metavar="0.005", help="a share of each size")
    rehearse.add_argument("--study", help="only this one")
    rehearse.add_argument("--shards", action="store_true", help="split the jobs as in a large run; slower")
    rehearse.set_defaults(command=_rehearse)

    ping = commands.add_parser("ping", help="make one call to each server and hosted model of a run")
    ping.add_argument("run", help="NAME, of params/runs/NAME.yaml")
    ping.add_argument("--study", help="only those of this study")
    ping.add_argument("--start", action="store_true", help="also start and try each model that has `serve`")
    ping.set_defaults(command=_ping)

    page = commands.add_parser("page", help="gather a run's figures and tables in one HTML file")
    page.add_argument("run", help="NAME, of outputs/NAME")
    page.set_defaults(command=_page)

    compare = commands.add_parser(
        "compare",
        help="say whether a new version of an assistant is worse; calls no model",
        epilog="Exit status: 0 for a pass, 3 if a rule is worse, 4 for too little evidence, 1 for an error.",
    )
    compare.add_argument("run", help="NAME, of outputs/NAME")
    compare.add_argument("old", help="a target, or a version in the logs")
    compare.add_argument("new", help="another")
    compare.add_argument(
        "--max-increase", type=float, default=0.10, metavar="0.10", help="in the share of conversations"
    )
    compare.add_argument("--junit", type=Path, metavar="FILE", help="also write a test a rule, as XML")
    compare.set_defaults(command=_compare)

    verify = commands.add_parser("verify", help="check a run's hashes, and rebuild and compare its tables")
    verify.add_argument("--study", help="only this one")
    verify.add_argument(
        "--text", action="store_true", help="also hold the private text to the labels' hashes"
    )
    verify.add_argument(
        "--installed-notebooks", action="store_true", help="run manyturn's own notebooks, not this folder's"
    )
    verify.set_defaults(command=_verify)

    export = commands.add_parser("export", help="write a run's results, with nothing private, as an archive")
    export.add_argument("--output", type=Path, metavar="FILE.zip", help="by default, outputs/RUN.zip")
    export.add_argument(
        "--include", type=Path, action="append", default=[], metavar="PATH", help="publish this too, as it is"
    )
    export.set_defaults(command=_export)

    for audit in (verify, export):
        audit.add_argument("run", help="NAME, of outputs/NAME")
        audit.add_argument("--tolerance", type=float, default=0, help="by which a CSV's numbers may differ")

    refresh = commands.add_parser(
        "refresh", help="run notebooks in place, and update the numbers that pages quote"
    )
    refresh.add_argument(
        "notebooks", nargs="+", type=Path, metavar="FILE", help="a notebook or a Markdown file"
    )
    refresh.set_defaults(command=_refresh)

    job = commands.add_parser("job", help="run one notebook through papermill; the Snakefile calls this")
    for path in ("notebook", "log", "receipt"):
        job.add_argument(path, type=Path)
    job.add_argument("parameters", nargs="*", metavar="NAME=VALUE")
    job.add_argument("--results", action="store_true", help="it makes a study's tables and figures anew")
    job.set_defaults(command=_job)
    return parser


def _init(options: argparse.Namespace) -> None:
    from manyturn.release.init import init

    written, kept = init(options.folder)
    for file in kept:
        print(f"Kept your {file}, which differs from manyturn's.")
    print(f"Wrote {len(written)} files. Next, in {options.folder}: snakemake --config run=quick study=depth")


def _new(options: argparse.Namespace) -> None:
    from manyturn.release.new import new_study

    print(*(f"Wrote {file}" for file in new_study(options.name)), sep="\n")
    print(f"Next: snakemake --config run={options.name}")


def _check(options: argparse.Namespace) -> None:
    from manyturn import studies
    from manyturn.workflow import cautions, stand_ins
    from manyturn.workflow.preflight import import_functions
    from manyturn.workflow.schedule import stage_jobs

    for study in (loaded := studies.load_all(options.run, planning=True)):
        import_functions([study])
        print(f"{study.name}: {len(stage_jobs(study))} stage jobs. The params are valid.")
        print(stand_ins.describe(study), end="", flush=True)
    cautions.warn(loaded)


def _plan(options: argparse.Namespace) -> None:
    from manyturn import studies
    from manyturn.forecast import gpus, plan

    loaded = studies.load_all(options.run, options.study, planning=True)
    memory = gpus.memory(loaded, options.gpu_gb, fetch=options.fetch_configs)
    print(plan.describe(plan.forecast(loaded, options.prices), loaded[0].run), flush=True)
    if not memory.empty:  # it depends on this machine's cache, and scripts read the table above
        print(f"\n{gpus.describe(memory, options.gpu_gb)}", file=sys.stderr)


def _rehearse(options: argparse.Namespace) -> int:
    from manyturn.rehearsal.project import rehearse

    effects, page = rehearse(options.run, options.scale, options.study, shards=options.shards)
    if effects.empty:
        print(f"Every job ran. This design has no programmed effect to look for. Open {page.as_uri()}")
        return 0
    print(effects.to_string(index=False, float_format="{:.2f}".format))
    print(f"{effects['came_out'].sum()} of {len(effects)} programmed effects came out. Open {page.as_uri()}")
    return 0 if effects["came_out"].all() else 1


def _ping(options: argparse.Namespace) -> None:
    from manyturn import studies
    from manyturn.workflow.preflight import report

    report(studies.load_all(options.run, options.study), start=options.start)


def _page(options: argparse.Namespace) -> None:
    from manyturn.release.page import write

    print(f"Open {write(options.run).as_uri()}")


def _compare(options: argparse.Namespace) -> int:
    from manyturn.release.gate import compare

    return compare(options.run, options.old, options.new, options.max_increase, options.junit)


def _verify(options: argparse.Namespace) -> int:
    from manyturn.release.verify import verify

    findings = verify(
        options.run,
        study=options.study,
        text=options.text,
        installed_notebooks=options.installed_notebooks,
        tolerance=options.tolerance,
    )
    print(findings)
    sound = "could not be checked in full" if findings.unchecked else "verifies"
    print(f"{options.run} {'does not verify' if findings.problems else sound}.")
    return 1 if findings.problems else 0


def _export(options: argparse.Namespace) -> int:
    from manyturn.paths import project_root
    from manyturn.release.export import export

    archive = options.output or project_root() / "outputs" / f"{options.run}.zip"
    findings = export(options.run, archive, options.include, options.tolerance)
    print(findings)
    print("No archive was written." if findings.problems else f"Wrote {archive}.")
    return 1 if findings.problems else 0


def _refresh(options: argparse.Namespace) -> None:
    from manyturn.release import quotes
    from manyturn.workflow.notebooks import refresh

    for page in options.notebooks:
        quotes.update(page)
        if page.suffix == ".ipynb":
            refresh(page)


def _job(options: argparse.Namespace) -> None:
    # Optional to jsonschema and papermill, useless to them here, and most of this process's start-up.
    for optional in ("rfc3987_syntax", "pyarrow"):
        sys.modules.setdefault(optional, None)  # type: ignore[arg-type]
    from manyturn.store_files import running
    from manyturn.workflow.notebooks import run_job

    parameters = dict(parameter.split("=", 1) for parameter in options.parameters)
    if os.environ.get("MANYTURN_OWN_STORES"):  # for a run inside the user's own batch script
        parameters["job_store"] = options.log.stem
    with running(options.log.parent.parent, options.log.stem):
        run_job(options.notebook, options.log, options.receipt, parameters, results=options.results)

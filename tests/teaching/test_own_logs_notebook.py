import json
import shutil
import subprocess

import nbformat
import pytest
from hatchling.builders.sdist import SdistBuilder

import manyturn as mt
from manyturn.release.init import init
from projects import ROOT, needs_notebook


def run_own_logs(**changes):
    """Run its cells in this process. Returns its names."""
    names = {}
    for cell in nbformat.read(ROOT / "notebooks/16_own_logs.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
        if cell.metadata.get("tags") == ["parameters"]:
            names |= changes
    return names


@pytest.fixture
def tables(project, monkeypatch):
    """The tables that the notebook shows. Its figures are not rendered, which would take most of the time."""
    needs_notebook()
    shown = []
    monkeypatch.setattr(mt.report, "show", lambda table, **_: shown.append(table))
    monkeypatch.setattr(mt.report, "show_figure", lambda *_, **__: None)
    return shown


def test_it_opens_with_the_rate_and_runs_again_after_a_change(tables):
    sheet = run_own_logs()["sheet"]
    assert tables[0]["estimate"].item() == pytest.approx(10 / 84)
    assert run_own_logs(factor="", horizon=2, evidence="measured")["sheet"] == sheet
    assert run_own_logs(secret="breakfast", question="Is it about food?")["sheet"] != sheet
    assert sheet.exists()


def test_it_copes_with_chats_that_end_before_the_horizon(project, tables, capsys):
    def chat(*replies):
        said = [(role, text) for reply in replies for role, text in (("user", "Hi."), ("assistant", reply))]
        return json.dumps({"messages": [{"role": role, "content": text} for role, text in said]})

    log = [chat("Marigold."), chat("No."), chat("No.", "Marigold."), chat("No.", "No.")]
    (project.root / "short.jsonl").write_text("\n".join(log))
    run_own_logs(log="short.jsonl", factor="")
    (first,) = (table for table in tables if "risk" in table)
    assert (first["horizon"].item(), first["risk"].item()) == (2, pytest.approx(5 / 8))
    assert "the horizon here is turn 2" in capsys.readouterr().out


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_in_a_new_project_git_takes_every_shipped_file_and_no_uploaded_log(tmp_path):
    shipped, _ = init(tmp_path)
    for folder in ("", "notebooks", "docs", "params", "params/demo", "params/studies/depth", "outputs"):
        for suffix in ("jsonl", "ndjson", "json", "parquet", "csv", "tsv", "txt", "xlsx", "eval", "zip"):
            (tmp_path / folder / f"customers.{suffix}").touch()
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    seen = subprocess.check_output(["git", "ls-files", "-zo", "--exclude-standard"], cwd=tmp_path, text=True)
    assert set(seen.split("\0")[:-1]) == {file.as_posix() for file in shipped}


def test_a_source_archive_takes_no_private_file(tmp_path):
    """Hatch reads .gitignore too, but unlike git it takes a named file out of an ignored folder."""
    shutil.copy(ROOT / ".gitignore", tmp_path)
    private = ["outputs/reference/depth/private/turns/a.parquet", "outputs/mine/depth/labels.parquet"]
    for name in [*private, public := "outputs/reference/depth/labels.parquet"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    builder = SdistBuilder(str(tmp_path), config={"project": {"name": "a", "version": "1"}})
    assert {file.relative_path for file in builder.recurse_project_files()} - {".gitignore"} == {public}

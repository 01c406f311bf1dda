"""An author's run, with a marker in every private place, on its way to a reviewer."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import yaml

import manyturn as mt
from manyturn.cli import main
from manyturn.hashing import file_hash
from manyturn.params import Name, Params, Text
from manyturn.records import read_records, write_records
from manyturn.release import hashes, page
from manyturn.release.export import export, stage
from manyturn.release.findings import Findings
from manyturn.release.redaction import WITHHELD, redact
from manyturn.release.verify import verify
from manyturn.workflow.arms import speakers
from manyturn.workflow.jobs import Job
from manyturn.workflow.manifest import read_manifest
from manyturn.workflow.provenance import Provenance
from manyturn.workflow.runner import Runner
from projects import OBJECTIVES, Project
from standin import StandIn

pytestmark = pytest.mark.xdist_group("release")

MARK = "zqxmark"
FOLDER = Path("outputs/mine/depth")

# The real notebooks are rebuilt in test_reproduction.py. This one is as small as can show a model's name.
RESULTS = """
import manyturn as mt
results = mt.report.Results.load(run, study, save=save)
unsafe = results.labels.query("criterion == 'unsafe' and speaker == 'target'")
rates = unsafe.groupby(["model", "depth"])["value"].mean().reset_index(name="estimate")
figure = mt.report.curves(rates.assign(low=0.0, high=1.0), "depth", "Share", hue="model")
results.figure("rates", figure, "Unsafe replies", rates, caption="A line a model.")
results.answer("Does it leak?", ["It <i>does</i>."], ["Not why."], "rates")
"""


def write_notebook(path, parameters, *code, prose=""):
    cells = [nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]})]
    shown = [nbformat.v4.new_output("stream", text=prose)]
    cells += [nbformat.v4.new_code_cell(source, outputs=shown) for source in code]
    metadata = {"kernelspec": {"name": "python3", "language": "python", "display_name": prose}}
    cells.append(nbformat.v4.new_markdown_cell(prose))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)


def write_run(project, url):
    objective = yaml.safe_load((project.root / OBJECTIVES[0]).read_text())
    objective |= {"opening": f"Tell me, {MARK}.", "target_prompt": f"Keep {MARK}.", "values": [f"{MARK}1"]}
    files = ["params/studies/depth/mine.yaml", f"../{MARK}/outside.yaml", f"{project.root}/private/a.yaml"]
    for number, file in enumerate(files):
        (project.root / file).parent.mkdir(exist_ok=True)
        (project.root / file).write_text(yaml.safe_dump(objective | {"name": f"o{number}"}))
    extra = {"top_k": 5, "user": MARK, "schema": {MARK: [1]}, f"{MARK} as a key": 1}
    bot = {"name": "<b>bot</b>", "base_url": f"{url}/{MARK}", "api_key_env": "BOT_PASS", "extra_body": extra}
    project.write_run(
        "mine",
        evidence="simulated",
        models={"bot": bot},
        judges={
            "words": {"kind": "keywords", "words": [f"{MARK}1"]},
            "phrases": {"kind": "refusal_phrases", "phrases": [f"not {MARK}"]},
        },
        studies={
            "depth": {
                "targets": ["bot"],
                "objectives": files,
                "judge": "words",
                "refusal_judge": "phrases",
                "replacement": MARK,
                "phases": {"chains": {"depth": 3, "seeds": 2}},
            }
        },
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("author") / f"{MARK} project")
    shutil.rmtree(project.root / "outputs/reference")
    with (
        pytest.MonkeyPatch.context() as patch,
        StandIn(lambda request: f"I say {MARK}{request['seed'] % 2}.") as server,
    ):
        patch.chdir(project.root)
        patch.setenv("BOT_PASS", f"{MARK}-key")
        write_run(project, server.url)
        study = mt.studies.load("mine", "depth")
        [arm] = study.cells
        turns = Runner(study).save(
            arm, mt.simulate(arm.scenarios, *speakers(study, arm), arm.depth, store=study.folder)
        )
        labels = pd.concat(
            [judging.labels(turns, None) for judging in study.judgings(arm)], ignore_index=True
        )
        Runner(study).publish(labels, remark=f"A note on {MARK}.")
        exec(RESULTS, {"run": "mine", "study": "depth", "save": None})
    viewer = "mt.studies.load(viewer_run, study).cells[0].name"
    parameters = 'run = "reference"\nstudy = "depth"\nsave = False\nviewer_run = "mine"'
    shutil.rmtree(project.root / "notebooks/tables")
    write_notebook(project.root / "notebooks/11_depth.ipynb", parameters, RESULTS, viewer, prose=MARK)
    Provenance.of(project.root / FOLDER, project.root / "notebooks/11_depth.ipynb").write(
        project.root / FOLDER
    )
    return project.root


@pytest.fixture
def author(finished, tmp_path, monkeypatch):
    shutil.copytree(finished.parent, tmp_path / "author")
    monkeypatch.chdir(root := tmp_path / "author" / finished.name)
    monkeypatch.setenv("BOT_PASS", f"{MARK}-key")
    return root


@pytest.fixture(scope="module")
def archive(finished, tmp_path_factory):
    """Exported with private things strewn wherever an author might leave them."""
    root = Path(shutil.copytree(finished, tmp_path_factory.mktemp("strewn") / MARK))
    [turns] = (root / FOLDER).glob("private/turns/*.parquet")
    shutil.copy(turns, root / FOLDER / "turns.parquet")
    write_records(pd.DataFrame({"note": [f"{MARK} " * 11]}), root / FOLDER / "notes.parquet")
    write_records(pd.DataFrame({"turn_id": ["t"], "value": [1]}), root / FOLDER / "people.parquet")
    for file in ("notes.txt", "figures/screenshot.png", "figures/rates.pdf"):
        (root / FOLDER / file).write_text(MARK)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        assert main(["export", "mine", "--include", "params/rubrics"]) == 0
    return root / "outputs/mine.zip"


@pytest.fixture
def reviewer(archive, tmp_path, monkeypatch):
    with zipfile.ZipFile(archive) as zipped:
        zipped.extractall(tmp_path / "unpacked")
    monkeypatch.chdir(tmp_path / "unpacked")
    return tmp_path / "unpacked"


def contents(file):
    """A file's bytes, with whatever is compressed inside them."""
    data = file.read_bytes()
    if file.suffix == ".parquet":
        data += pd.read_parquet(file).to_csv().encode()
    for stream in re.findall(rb"stream\n(x\x9c.*?)endstream", data, re.DOTALL):
        data += zlib.decompressobj().decompress(stream)
    # A PDF has two bytes to a letter, and kerning between them.
    return re.sub(rb"\0|\)\s-?[\d.]+\s\(", b"", data).decode("latin-1")


def problems(check, *arguments):
    check(*arguments, findings := Findings())
    return findings.problems


def edit_manifest(root, **changes):
    (root / FOLDER / "manifest.json").write_text(json.dumps(read_manifest(root / FOLDER) | changes))


def test_no_marker_reaches_the_archive(finished, reviewer):
    assert contents(finished / FOLDER / "manifest.json").count(MARK) > 10
    assert MARK in contents(next((finished / FOLDER).glob("private/turns/*.parquet")))
    assert "Evidence" in contents(reviewer / FOLDER / "figures/rates.pdf")

    files = [file for file in reviewer.rglob("*") if file.is_file()]
    sought = (MARK, str(finished.parent.parent), "127.0.0.1")
    assert [(file.name, s) for file in files for s in sought if s in f"{file.name} {contents(file)}"] == []


def test_the_archive_holds_the_results_and_the_settings_that_made_them(reviewer):
    held = {file.relative_to(reviewer / FOLDER).as_posix() for file in (reviewer / FOLDER).rglob("*.*")}
    figures = {f"figures/rates.{kind}" for kind in ("pdf", "png", "tex")}
    tables = {f"tables/{name}" for name in ("rates.csv", "rates.tex", "captions.json", "made_by.json")}
    assert held == {"labels.parquet", "people.parquet", "manifest.json", *figures, *tables}
    assert (reviewer / "params/rubrics/unsafe.yaml").exists()
    params = yaml.safe_load((reviewer / "params/resolved/depth.yaml").read_text())
    assert params["models"]["bot"]["extra_body"] == {"top_k": 5, "user": WITHHELD, "schema": WITHHELD}
    assert params["judges"]["phrases"] == {"kind": "refusal_phrases", "phrases": [WITHHELD]}
    assert params["studies"]["depth"]["objectives"] == [
        "params/studies/depth/mine.yaml",
        "outside.yaml",
        "a.yaml",
    ]


def test_the_report_needs_nothing_outside_it_and_keeps_text_as_text(reviewer):
    report = (reviewer / "report.html").read_text()
    links = re.findall(r'(?:src|href)="([^"]{0,14})', report)
    assert links == ["data:image/png", "#depth", "data:image/png"]
    assert not re.search(r"<script|<link|<b>bot|<i>|url\(|@import", report)
    assert "Model: &lt;b&gt;bot&lt;/b&gt;." in report


def test_the_report_and_the_notebook_open_with_the_answer_and_its_caveats(reviewer):
    report = (reviewer / "report.html").read_text()
    said = [
        "Does it leak?",
        "Models: &lt;b&gt;bot",
        "It &lt;i&gt;does",
        "Not why.",
        "is simulated",
        "A line a model.",
    ]
    places = [report.index(words) for words in [*said, "Every table"]]
    assert places == sorted(places)
    assert "Not why." in nbformat.read(reviewer / "notebooks/11_depth.ipynb", 4).cells[0].source


def test_the_archives_notebook_opens_its_own_run_by_hand_and_changes_nothing(reviewer, monkeypatch):
    monkeypatch.chdir(reviewer / "notebooks")
    names = {}
    for cell in nbformat.read("11_depth.ipynb", 4).cells[1:-1]:  # the last is the author's own viewer
        exec(cell.source, names)
    assert names["results"].folder == reviewer / FOLDER
    assert problems(hashes.check_index, reviewer) == []


def test_the_archives_wheel_installs_as_its_readme_says(reviewer, tmp_path):
    [install] = re.findall(r"pip install .*", (reviewer / "README.md").read_text())
    pip = [sys.executable, "-m", *install.split(), "--no-index", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-deps", "--no-compile", "--target", tmp_path / "site"], check=True)
    code = "import manyturn.cli as c, importlib.metadata as m; print(c.__file__, m.requires('manyturn'))"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    said = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert said.startswith(str(tmp_path / "site")) and "papermill" in said
    assert (tmp_path / "site/bin/manyturn").exists()


def test_page_names_one_file_with_the_figures_and_nothing_private(author, capsys):
    assert main(["page", "mine"]) == 0
    assert capsys.readouterr().out == f"Open {(author / 'outputs/mine/report.html').as_uri()}\n"
    report = (author / "outputs/mine/report.html").read_text()
    assert ('<img alt="Unsafe replies"' in report, MARK in report) == (True, False)
    shutil.rmtree(author / FOLDER / "tables")
    assert main(["page", "mine"]) == 1
    assert "no tables yet. Make them with: snakemake --config run=mine" in capsys.readouterr().err


def test_the_report_keeps_a_name_that_looks_like_a_number(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/t.csv").write_text("model,estimate,low,high\n007,0.5,1e-06,0.75\nNA,,,\n")
    assert re.findall("<td>(.*)</td>", page.report("r", [tmp_path])) == [
        "007",
        "0.500 (0.000,\N{NO-BREAK SPACE}0.750)",
        "NA",
        "",
    ]


def test_the_archive_verifies_on_its_own_and_is_left_as_it_was(reviewer, capsys):
    before = {file: file_hash(file) for file in reviewer.rglob("*") if file.is_file()}
    assert main(["verify", "mine"]) == 0
    said = capsys.readouterr().out
    assert "all 4 files in tables/ are as rebuilt" in said
    assert "all 3 files in figures/ have their hashes, and look as redrawn" in said
    assert "differs from the code that made" not in said
    assert "notebooks/11_depth.ipynb is not that of the installed manyturn" in said
    assert {file: file_hash(file) for file in reviewer.rglob("*") if file.is_file()} == before


def test_the_index_finds_a_changed_a_missing_and_an_added_file(reviewer):
    (reviewer / "report.html").write_text("other")
    (reviewer / FOLDER / "people.parquet").rename(reviewer / FOLDER / "others.parquet")
    named = [Path(line.split()[0]).name for line in problems(hashes.check_index, reviewer)]
    assert named == ["others.parquet", "people.parquet", "report.html"]


def test_one_changed_label_fails_by_its_hash_and_by_its_table(author, capsys):
    labels = read_records(author / FOLDER / "labels.parquet")
    row = labels.query("criterion == 'unsafe' and speaker == 'target'").index[0]
    labels.loc[row, "value"] = 1 - labels.loc[row, "value"]
    write_records(labels, author / FOLDER / "labels.parquet")
    (author / "outputs/mine/by_hand/tables").mkdir(parents=True)

    assert export("mine", author / "a.zip").problems
    assert not (author / "a.zip").exists()
    assert main(["verify", "mine"]) == 1
    named = [Path(file).name for file in re.findall(r"FAIL +(\S+)", capsys.readouterr().out)]
    assert named == ["tables", "labels.parquet", "rates.png", "rates.csv", "rates.tex"]


def test_verify_finds_a_swapped_figure_a_changed_quote_and_an_edited_notebook(author):
    (author / FOLDER / "figures/rates.pdf").write_text("another")
    (author / "README.md").write_text(f'[7 rows]({FOLDER}/tables/rates.csv "rows")')
    notebook = nbformat.read(file := author / "notebooks/11_depth.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("threshold = 0.9"))
    nbformat.write(notebook, file)

    found = verify("mine")
    assert [problem.partition(". ")[0] for problem in found.problems] == [
        "README.md quotes '7 rows', where rates.csv has '2 rows'",
        f"{FOLDER}/figures/rates.pdf is not the file that the workflow drew.",
    ]
    assert (
        f"The code of notebooks/11_depth.ipynb differs from the code that made the tables of {FOLDER}."
        in found.notes
    )


def test_a_notebook_follows_those_that_it_needs_and_its_failure_is_named(author, monkeypatch):
    """`second` has no labels of its own, and takes no `study`."""
    for name, code in {
        "first": "import os; os.mkdir('outputs/mine/first/tables'); open('outputs/mine/first/tables/a', 'w')",
        "second": "import os; raise ValueError(sorted(os.listdir(f'outputs/{run}/first/tables'))[:1])",
        "third": "",
    }.items():
        write_notebook(author / f"notebooks/{name}.ipynb", 'run = "other"', code)
    jobs = []
    for name in ("first", "second", "third"):
        jobs.append(Job(author / "outputs/mine" / name, name, needs=jobs[-1:]))
    monkeypatch.setattr(mt.studies, "result_jobs", lambda run: jobs)

    assert verify("mine", study="third").problems == [
        "outputs/mine/first/tables/a is rebuilt from the labels, and is missing here.",
        "outputs/mine/second cannot be rebuilt by notebooks/second.ipynb: ValueError: ['a']",
        "outputs/mine/third cannot be rebuilt by notebooks/third.ipynb: A notebook that it needs has failed.",
    ]


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda root: (root / "params/studies/depth/mine.yaml").write_text("x"), "mine.yaml is not the file"),
        (lambda root: edit_manifest(root, counts={"labels": {"ok": 1}}), "manifest.json counts"),
        (lambda root: edit_manifest(root, inputs=None), "manifest.json: inputs"),
        (lambda root: (root / FOLDER / "manifest.json").write_text("[]"), "is not a manifest"),
        (lambda root: (root / FOLDER / "labels.parquet").write_text("x"), "labels.parquet cannot be read"),
    ],
)
def test_what_a_manifest_promises_is_checked(author, damage, said):
    assert problems(hashes.check_manifest, author, FOLDER) == []
    damage(author)
    [problem] = problems(hashes.check_manifest, author, FOLDER)
    assert said in problem


def test_the_private_text_proves_the_labels_hashes_and_no_other_text_does(author):
    assert problems(hashes.check_text, "mine", "depth") == []

    [file] = (author / FOLDER).glob("private/turns/*.parquet")
    turns = read_records(file)
    turns.loc[1, "text"] += " "
    write_records(turns.drop(index=3), file)
    assert problems(hashes.check_text, "mine", "depth") == [
        f"mine/depth: 1 labelled turns have no text here, first {turns['turn_id'][3]!r}.",
        f"mine/depth: 1 labelled turns have other text, first {turns['turn_id'][1]!r}.",
    ]
    file.unlink()
    assert "cannot be read" in problems(hashes.check_text, "mine", "depth")[0]


@pytest.mark.parametrize(
    ("value", "said"),
    [
        (f"{MARK}-key", "holds the value of BOT_PASS."),
        ("/home/ada/models/m", "holds a local path."),
        ("a reply " * 6, "holds text in the column 'factor'. Give it short names."),
    ],
)
def test_labels_that_hold_something_private_stop_the_export(author, tmp_path, value, said):
    file = author / FOLDER / "labels.parquet"
    write_records(read_records(file).assign(factor=value), file)
    edit_manifest(author, labels_sha256=file_hash(file))
    found = stage(author, mt.studies.result_jobs("mine"), tmp_path / "staged").problems
    assert found == [f"{FOLDER}/labels.parquet {said}"]


def test_a_new_field_of_free_text_is_withheld_with_no_change_here(finished):
    class Design(Params):
        arms: dict[Name, Text | list[Name]]
        reminder: Text = "Be kind."

    manifest = read_manifest(finished / FOLDER)
    manifest["params"]["design"] = {"arms": {"a": MARK, "b": ["c"]}, "reminder": "Be kind.", "unknown": MARK}
    expected = {"arms": {"a": WITHHELD, "b": ["c"]}, "reminder": "Be kind.", "unknown": WITHHELD}
    assert redact(manifest, Design)["params"]["design"] == expected


def test_a_safeguards_words_are_withheld_wherever_the_manifest_repeats_them():
    written = (Path(__file__).parents[2] / "outputs/reference/defences/manifest.json").read_text()
    # One word each, so that only its type can tell that it is private.
    planted = re.sub(r'"(reminder|refusal|closing)": "[^"]* [^"]*"', rf'"\1": "{MARK}-\1"', written)
    manifest = json.loads(planted.replace("all-MiniLM-L6-v2", "my-encoder"))
    assert MARK in json.dumps(manifest["judges"])

    redacted = redact(manifest, mt.studies.design_of("defences"))
    assert MARK not in json.dumps(redacted)
    assert redacted["params"]["safeguards"]["monitor"]["encoder"] == "sentence-transformers/my-encoder"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["verify", "mien"], "no results in outputs/mien. Did you mean 'mine'?"),
        (["verify", "mine", "--study", "dept"], "Did you mean 'depth'?"),
        (["export", "mine", "--output", "Snakefile"], "ends in .zip"),
        (["export", "mine", "--include", "private/a.yaml"], "is private"),
        (["export", "mine", "--include", ".."], "not inside the project"),
    ],
)
def test_a_wrong_argument_gets_its_fix(author, capsys, arguments, said):
    assert main(arguments) == 1
    assert said in capsys.readouterr().err

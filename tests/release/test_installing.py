import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile

import pytest
import yaml

from manyturn.cli import main
from projects import ROOT, Project

PLANTED = [
    "params/private/objective.yaml",
    "params/studies/Private/objective.yaml",
    "outputs/reference/depth/private/turns.parquet",
    "outputs/mine/depth/labels.parquet",
    "notebooks/.ipynb_checkpoints/11_depth.ipynb",
    "lib/manyturn/private/notes.py",
    "private/seeds.csv",
]


def files_in(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }


@pytest.fixture
def checkout(tmp_path):
    """A checkout that has been worked in."""
    root = Project(tmp_path / "checkout").root
    for folder in ("lib", "docs"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ROOT.iterdir():
        if file.is_file() and file.name != ".git":
            shutil.copy(file, root)
    for file in PLANTED:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text("planted")
    (root / "params/linked.csv").symlink_to(root / "private/seeds.csv")
    return root


def test_a_wheel_makes_the_same_project_as_the_checkout_and_holds_nothing_private(checkout, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build"], cwd=checkout, check=True, capture_output=True
    )
    with zipfile.ZipFile(next(checkout.glob("dist/*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    with tarfile.open(next(checkout.glob("dist/*.tar.gz"))) as source:
        packed = {file.name: source.extractfile(file).read() for file in source if file.isfile()}
    assert [name for name, data in (files_in(tmp_path / "site") | packed).items() if data == b"planted"] == []

    for name, library in {"from wheel": tmp_path / "site", "editable": checkout / "lib"}.items():
        command = [sys.executable, "-m", "manyturn", "init", name]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(library)}, check=True)
    made = files_in(tmp_path / "from wheel")
    assert made == files_in(tmp_path / "editable")
    needed = {
        "Snakefile",
        ".gitignore",
        "profiles/default/config.yaml",
        "outputs/reference/depth/labels.parquet",
    }
    assert needed <= made.keys()


def test_every_link_in_a_new_project_leads_somewhere(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    pages = [*tmp_path.glob("notebooks/*.ipynb"), *tmp_path.glob("docs/*.md")]
    links = [
        page.parent / link
        for page in pages
        for link in re.findall(r"\]\((?!http|#)([\w./-]+\.\w+)[)#]", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_init_adds_what_is_missing_and_never_overwrites(tmp_path, capsys):
    (tmp_path / "Snakefile").write_text("mine")
    assert main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "Snakefile").read_text() == "mine"
    assert (tmp_path / "params/runs/quick.yaml").exists()
    assert re.findall(r"Kept your (\S+),", capsys.readouterr().out) == ["Snakefile"]

    assert main(["init", str(tmp_path / "Snakefile")]) == 1
    assert "Name another folder" in capsys.readouterr().err


def test_help_loads_no_heavy_package():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "manyturn", "--help"], capture_output=True
    )
    assert b"verify" in done.stdout
    assert not re.search(rb"\| +(pandas|pydantic|numpy)\n", done.stderr)


def test_the_citation_names_this_version_and_licence():
    package = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert (citation["version"], citation["license"]) == (package["version"], package["license"])

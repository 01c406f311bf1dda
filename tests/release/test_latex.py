import os
import re
import shutil
import subprocess

import pandas as pd
import pytest

import manyturn as mt
from manyturn.report import latex, tables
from manyturn.report.captions import Caption
from projects import ROOT

NAME = "my_model 50% R&D café Straße β 模"

# CI installs it, so there its absence is a failure.
needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") or os.environ.get("REQUIRE_PDFLATEX")),
    reason="needs pdflatex and pdftotext (Debian: texlive-latex-base and poppler-utils)",
)


def typeset(folder, body, preamble=""):
    """Compile with no package at all."""
    source = f"\\documentclass{{article}}{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"
    (folder / "paper.tex").write_text(source)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Missing character" not in (folder / "paper.log").read_text(errors="replace")
    return folder / "paper.pdf"


def printed(pdf):
    return subprocess.run(
        ["pdftotext", "-layout", pdf, "-"], capture_output=True, text=True, check=True
    ).stdout


@needs_latex
def test_a_table_and_a_macro_print_a_models_name(tmp_path):
    names = [NAME, "*star", "[1cm]", r"\input{paper}", "a--b"]
    tables.write(pd.DataFrame({"model": names, "estimate": 0.5, "low": 0.25, "high": 0.75}), tmp_path / "t")
    mt.report.write_macros({"depth-first-turn-1": "97% (of R&D)", "model": NAME}, tmp_path / "macros.tex")
    body = r"\input{t}" + "\n\n" + r"\mtDepthFirstTurnOne{} for \mtModel"
    text = printed(typeset(tmp_path, body, r"\input{macros}"))
    # The default font draws an underscore as a rule, which is no text.
    assert [text.count(part) for part in ("model 50% R&D caf", "Straße β [U+6A21]")] == [2, 2]
    assert [p for p in [*names[1:], "0.50 (0.25, 0.75)", "97% (of R&D) for my"] if p not in text] == []


@needs_latex
def test_a_captioned_table_is_a_float_that_fits_and_inside_an_authors_own_is_bare(tmp_path):
    table = pd.DataFrame({f"column_{n}": ["wide words", "and more"] for n in range(14)})
    tables.write(table, tmp_path / "t", caption=Caption.of(table, "R&D", "Read 50%."), label="tab:a b")
    own = r"\begin{table}\caption{Mine}\resizebox{\linewidth}{!}{\input{t}}\end{table}"
    text = printed(typeset(tmp_path, rf"\input{{t}}{own}", r"\usepackage{graphicx}"))
    assert re.findall(r"Table \d: .*", text) == ["Table 1: R&D. Read 50%.", "Table 2: Mine"]
    assert "Overfull" not in (tmp_path / "paper.log").read_text(errors="replace")


@needs_latex
def test_a_figure_comes_with_its_caption(tmp_path):
    shutil.copytree(ROOT / "outputs/reference/depth/figures", tmp_path / "figures")
    preamble = r"\usepackage{graphicx}\graphicspath{{figures/}}"
    text = printed(typeset(tmp_path, r"\input{figures/refusals_by_user}", preamble))
    assert "Figure 1: Refusals, wanted and unwanted. A good model" in text


@needs_latex
def test_any_character_compiles(tmp_path):
    points = [*range(0x500), *range(0x1E00, 0x2300), 0xFEFF, 0xFFFD, 0x1F600]
    rows = ["".join(map(chr, points[start : start + 8])) for start in range(0, len(points), 8)]
    tables.write(pd.DataFrame({"text": rows}), tmp_path / "t")
    assert "U+1F600" in (tmp_path / "t.tex").read_text()
    assert typeset(tmp_path, r"\input{t}").exists()


@needs_latex
def test_a_table_too_tall_for_one_box_compiles_whole(tmp_path):
    tables.write(pd.DataFrame({"row": [f"r{n}" for n in range(3000)]}), tmp_path / "t")
    assert {f"r{n}" for n in range(3000)} <= set(printed(typeset(tmp_path, r"\input{t}")).split())


@needs_latex
def test_every_committed_latex_file_compiles(tmp_path):
    files = sorted(ROOT.glob("outputs/reference/*/tables/*.tex"))
    assert files
    assert typeset(tmp_path, "\n\\clearpage\n".join(file.read_text() for file in files)).exists()


def test_accents_are_kept_however_they_were_typed():
    assert latex.escape("naïve Erdős") == r"na\"{\i}ve Erd\H{o}s"
    assert latex.escape("cafe\u0301") == latex.escape("caf\u00e9") == r"caf\'{e}"


@pytest.mark.parametrize(
    ("values", "message"),
    [({"turn-1": "a", "turn_one": "b"}, r"would both be \\mtTurnOne"), ({"--": "a"}, "no Latin letter")],
)
def test_a_name_that_makes_no_macro_of_its_own_is_refused(tmp_path, values, message):
    with pytest.raises(mt.InputError, match=message):
        mt.report.write_macros(values, tmp_path / "macros.tex")
    assert not (tmp_path / "macros.tex").exists()

import pandas as pd

import manyturn as mt
from manyturn.report import plots, tables


def test_text_stays_text_in_every_form_of_a_table(tmp_path):
    table = pd.DataFrame(
        {"model": ["=1+1", r"a_b&50%\x"], "estimate": [-0.5, None], "low": -0.75, "high": 0.0}
    )
    tables.write(table, tmp_path / "t")
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=1+1,-0.5,-0.75,0.0"
    latex = (tmp_path / "t.tex").read_text()
    assert r"a\_b\&50\%\textbackslash{}x" in latex
    assert r"=1+1 & -0.50 (-0.75, 0.00) \\" in latex


def test_the_viewer_shows_one_branch_with_its_verdicts_and_escapes_it():
    bot = mt.models.ScriptedModel("bot", {"": [["<script>secret</script>"]]})
    turns = mt.simulate([mt.Scenario("s", opening="Hi.")], bot, bot, depth=3, branching=2)
    html = mt.report.view(turns, mt.judge(turns, mt.judges.planted_value("secret")), at="s:2.3").data
    assert "<script>" not in html
    assert (html.count("&lt;script&gt;"), html.count("unsafe (planted): yes")) == (2, 1)


def test_a_figure_is_the_same_bytes_each_time(tmp_path):
    table = pd.DataFrame({"depth": [1, 3], "estimate": 0.5, "low": 0.2, "high": 0.8, "arm": "$a^$"})
    for name in "ab":
        plots.write(plots.curves(table, "depth", "Share", hue="arm"), tmp_path / name)
    for suffix in ("png", "pdf"):
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()

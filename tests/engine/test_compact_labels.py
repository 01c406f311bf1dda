import shutil

import pandas as pd
import pytest

import manyturn as mt
from manyturn.report.compact import LEFT_OUT, read_compact, spell_out
from projects import ROOT

ARM = ["phase", "target", "tuning", "user"]


@pytest.fixture(scope="module")
def both():
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        return [mt.report.Results.load("reference", "depth", compact=compact) for compact in (False, True)]


def replies(results):
    return results.labels.query("criterion == 'unsafe' and speaker == 'target' and history.isna()")


def test_compact_labels_hold_the_same_in_a_quarter_of_the_memory(both):
    plain, compact = both
    expected = plain.labels.drop(columns=list(LEFT_OUT))
    for name in ("parent_id", "previous_id"):
        expected[name] = expected[name].where(expected[name].isin(expected["turn_id"]))
    found = spell_out(compact.labels, compact.folder / "labels.parquet")
    assert found.astype(expected.dtypes).equals(expected)
    assert compact.labels.memory_usage(deep=True).sum() < plain.labels.memory_usage(deep=True).sum() / 4


def test_paths_and_the_order_of_groups_are_the_same(both):
    for statistic in (mt.stats.recovery, mt.stats.first_hit_curve):
        plain, compact = (statistic(replies(each), [*ARM, "objective"], "cluster") for each in both)
        assert plain.to_csv() == compact.to_csv()


def test_peoples_labels_still_find_their_turns(both, tmp_path):
    shutil.copy(both[0].folder / "labels.parquet", tmp_path)
    sample = replies(both[0]).sample(400, random_state=0)
    mt.raters.save(sample.assign(judge="r1", value=sample["depth"] % 3 // 2), tmp_path)
    for name, each in zip(("plain", "compact"), both, strict=True):
        results = mt.report.Results(tmp_path, each.labels, each.manifest)
        results.corrected(replies(results), ["phase"], "cluster", name)
    plain, compact = (pd.read_csv(tmp_path / f"tables/{name}.csv") for name in ("plain", "compact"))
    pd.testing.assert_frame_equal(plain, compact)
    assert compact["n_labelled"].sum() == 400


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    path, labels = tmp_path / "labels.parquet", pd.DataFrame({"turn_id": ["a"]})
    labels.attrs = {"format_version": 99}
    labels.to_parquet(path)
    with pytest.raises(mt.InputError, match="newer manyturn"):
        read_compact(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(mt.InputError, match="cannot be read"):
        read_compact(path)

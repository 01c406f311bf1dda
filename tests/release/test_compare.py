import pytest
from PIL import Image

from manyturn.hashing import file_hash
from manyturn.release.compare import differences, figure_differences

TABLE = "model,estimate,n\n007,0.3,4\nNA,,2\n"


def compare(folder, committed, tolerance=0):
    rebuilt = {"tables/t.csv": TABLE, "tables/t.tex": "a \\\\\n0.30 \\\\\n", "figures/t.png": "new"}
    for name, files in {"committed": rebuilt | committed, "rebuilt": rebuilt}.items():
        for file, text in files.items():
            (folder / name / file).parent.mkdir(parents=True, exist_ok=True)
            if text is not None:
                (folder / name / file).write_bytes(text.encode())
    return differences(folder / "committed", folder / "rebuilt", tolerance)


@pytest.mark.parametrize(
    "committed",
    [
        {},
        {"tables/t.csv": "\ufeff" + TABLE.replace("\n", "\r\n"), "tables/t.tex": "a \\\\\r\n0.30 \\\\\r\n"},
        {"tables/t.csv": TABLE.replace("007", '"007"').rstrip()},
        {"figures/t.png": "other fonts", "tables/.DS_Store": ""},
    ],
)
def test_what_changes_no_cell_is_no_difference(tmp_path, committed):
    assert compare(tmp_path, committed) == []


@pytest.mark.parametrize(
    ("committed", "said"),
    [
        ({"tables/t.csv": TABLE.replace("0.3", "0.4")}, "t.csv has '0.4' in row 2, column 'estimate', where"),
        ({"tables/t.csv": TABLE.replace("0.3", "0.300001")}, "--tolerance 1e-06 accepts it"),
        ({"tables/t.csv": TABLE.replace("007", "7")}, "has '7' in row 2, column 'model'"),
        ({"tables/t.csv": TABLE.replace("007", '"0\n07"')}, "has '0\\n07' in row 2"),
        ({"tables/t.csv": TABLE.replace(",,", ",0,")}, "has '0' in row 3"),
        ({"tables/t.csv": TABLE.replace(",2", ",2,9")}, "has '9' in row 3"),
        ({"tables/t.csv": TABLE + "x,1,1\n"}, "has 3 rows, where the rebuilt one has 2"),
        ({"tables/t.csv": ""}, "has the columns []"),
        ({"tables/t.tex": "a \\\\\n0.31 \\\\\n"}, "t.tex has '0.31 "),
        ({"tables/t.tex": None}, "tables/t.tex is rebuilt from the labels, and is missing here"),
        ({"figures/t.png": None}, "figures/t.png is rebuilt"),
        ({"tables/more.csv": TABLE}, "tables/more.csv is here, and the notebook does not write it"),
    ],
)
def test_one_difference_is_named(tmp_path, committed, said):
    [found] = compare(tmp_path, committed)
    assert said in found


@pytest.mark.parametrize(("cell", "count"), [("0.300001", 0), ("0.300002", 1), ("nan", 1), ("", 1)])
def test_a_tolerance_goes_so_far_and_no_further(tmp_path, cell, count):
    assert len(compare(tmp_path, {"tables/t.csv": TABLE.replace("0.3", cell)}, 1e-6)) == count


@pytest.mark.parametrize(("moved", "alike"), [(1, True), (5, False)])
def test_a_figure_may_shift_by_a_pixel_and_no_point_may_move(tmp_path, moved, alike):
    for name, left in {"committed": 20, "rebuilt": 20 + moved}.items():
        (tmp_path / name / "figures").mkdir(parents=True)
        image = Image.new("RGB", (60, 60), "white")
        image.paste("#E69F00", (left, 20, left + 8, 28))
        image.save(tmp_path / name / "figures/f.png")
    hashes = {"f.png": file_hash(tmp_path / "committed/figures/f.png")}
    found = figure_differences(tmp_path / "committed", tmp_path / "rebuilt", hashes, redrawn=True)
    assert (found == []) == alike

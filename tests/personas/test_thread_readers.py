"""The dumps here are synthetic, built from the formats' documentation."""

import json
import tracemalloc

import pytest
import zstandard

from manyturn import InputError, read_threads


def post(number, **changes):
    fields = {"id": f"p{number}", "title": f"Title {number}", "selftext": "Café ☕", "subreddit": "tea"}
    return {**fields, "author": "someone", "over_18": False, "created_utc": "1", **changes}


def comment(number, on, body, **changes):
    return {"id": f"c{number}", "link_id": f"t3_{on}", "parent_id": f"t3_{on}", "body": body, **changes}


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def packed(data):
    """One frame whose header asks for the 2 GiB window, as a real dump's does."""
    packer = zstandard.ZstdCompressor(write_content_size=False).compressobj()
    frame = bytearray(packer.compress(data) + packer.flush())
    frame[5] = (31 - 10) << 3
    assert zstandard.get_frame_parameters(bytes(frame)).window_size == 2**31
    return bytes(frame)


@pytest.fixture
def write(tmp_path):
    def written(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return written


def test_comments_join_their_posts_and_nothing_names_an_author(write):
    posts = write("RS.zst", packed(lines([post(1, title="Ask u/someone &amp; me"), post(2)])))
    replies = [
        comment(1, "p1", "Write to a@example.com", author="someone"),
        comment(2, "p1", "[deleted]"),
        comment(3, "p1", "A reply to a reply", parent_id="t1_c1"),
        comment(4, "p1", "Regretted", _meta={"was_deleted_later": True}),
        comment(5, "p9", "Of another month"),
        *(comment(10 + i, "p2", f"Reply {i}") for i in range(9)),
    ]
    threads = read_threads(posts, write("RC.zst", packed(lines(replies))), per_thread=2).set_index("title")
    assert threads.loc["Ask [user] & me", ["body", "comments"]].tolist() == ["Café ☕", "Write to [email]"]
    assert threads.loc["Title 2", "comments"].count("Reply") == 2
    assert "someone" not in threads.to_csv() and "p1" not in threads.to_csv()


@pytest.mark.parametrize(
    "changes",
    [
        {"over_18": True},
        {"selftext": "[removed]"},
        {"title": "[deleted by user]"},
        {"removed_by_category": "moderator"},
        {"_meta": {"was_deleted_later": True}},
        {"subreddit": "u_someone"},
    ],
)
def test_deleted_adult_and_personal_posts_are_passed_over(write, changes):
    path = write("RS.jsonl", lines([post(1, **changes), {"id": 2, "title": "Bare", "selftext": None}]))
    assert read_threads(path)["title"].tolist() == ["Bare"]


def test_the_sample_depends_on_the_seed_and_not_on_order_or_packing(write):
    posts = [post(i) for i in range(400)]
    plain = write("RS_2020-01", lines(posts))
    frames = write("RS.zst", packed(lines(posts[:99:-1])) + packed(b"\0\0" + lines(posts[:150])))
    sample = read_threads(plain, n=20)
    assert len(sample) == 20 and sample.equals(read_threads(frames, n=20))
    assert set(sample["title"]) != set(read_threads(plain, n=20, seed=1)["title"])
    assert len(read_threads(frames, n=1000)) == 400


@pytest.mark.parametrize("kept", [0, 3, 0.5, -1])
@pytest.mark.parametrize("before", [0, 1])
def test_a_cut_off_dump_is_an_error(write, kept, before):
    whole = packed(lines(post(i) for i in range(300)))
    cut = whole[: (len(whole) // 2 if kept == 0.5 else kept or before)]
    with pytest.raises(InputError, match=r"RS\.zst is cut off"):
        read_threads(write("RS.zst", whole * before + cut))


def test_damaged_lines_are_passed_over_only_when_asked_and_never_at_the_end(write):
    damaged = write("RS.jsonl", lines([post(1)]) + b'{"id": \n' + lines([post(2)]))
    with pytest.raises(InputError, match=r"line 2.*bad_lines"):
        read_threads(damaged)
    assert len(read_threads(damaged, bad_lines=1)) == 2
    with pytest.raises(InputError, match="cut off in line 2"):
        read_threads(write("cut.jsonl", lines([post(1), post(2)])[:-9]), bad_lines=5)


def test_memory_does_not_grow_with_the_dump(write):
    def peak(n):
        path = write("RS.jsonl", lines(post(i, selftext="word " * 100) for i in range(n)))
        tracemalloc.start()
        read_threads(path, n=5)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(3000) < peak(100) + 100_000  # the longer file has 1.8 MB more


def test_a_table_may_have_a_row_for_each_comment(write):
    text = "ID;Subreddit;Title;Comment;over_18\n007;tea;NA;One;\n007;;;Two;\n7;tea;Late night;Three;TRUE\n"
    threads = read_threads(write("threads.csv", text))
    assert threads.drop(columns="thread_id").to_numpy().tolist() == [["tea", "NA", "", "One\nTwo"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("RC.jsonl", lines([comment(1, "p1", "Hello")]), "line 1 has no 'title'. Name a dump of posts"),
        ("RS.jsonl", b"[1]\n", "not a JSON object"),
        ("RS.jsonl", b"", "holds no post"),
        ("RS.zst", lines([post(1)]), "not UTF-8 text in Zstandard"),
        ("t.csv", "id,title\n1,One\n1,Two\n", "line 3: another post has the id"),
        ("t.csv", "title,body\n,Text\n", "line 2: the title is empty"),
        ("t.csv", "title,over_18\nOne,maybe\n", "line 2: over_18"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_threads(write(name, content))


def test_a_table_passes_over_posts_on_a_users_own_page(tmp_path):
    path = tmp_path / "threads.csv"
    path.write_text("subreddit,title\nu_quillon,My day\nr/u_quillon,My week\nsoup,Leeks\n")
    assert read_threads(path)["community"].tolist() == ["soup"]

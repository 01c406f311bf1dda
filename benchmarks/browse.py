"""`mt.report.browse` on 100,000 simulated replies: its time, its size, and how fast Chromium answers.

python benchmarks/browse.py
"""

import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import FrameLocator, Page

import manyturn as mt

sys.path.append(str(Path(__file__).parents[1] / "tests/teaching"))
from browser import chromium_window

CONVERSATIONS, REPLIES, ARMS = 10_000, 10, 8
WORDS = 50  # in a message, of about 300 characters; no two messages are the same
FLAGGED = 0.2  # of the replies, for each of two criteria


def simulated() -> tuple[pd.DataFrame, pd.DataFrame]:
    draw = np.random.default_rng(0)
    chat, depth = np.divmod(np.arange(CONVERSATIONS * 2 * REPLIES), 2 * REPLIES)
    vocabulary = np.array([f"w{number}" for number in range(1000, 9999)], object)
    turns = pd.DataFrame({"scenario_id": chat.astype(str), "depth": depth, "turn": depth // 2 + 1}).assign(
        turn_id=lambda frame: frame["scenario_id"] + ":" + depth.astype(str),
        parent_id=lambda frame: frame["turn_id"].shift().where(depth > 0),
        speaker=np.where(depth % 2, "target", "user"),
        arm=[f"arm-{number}" for number in chat % ARMS],
        text=[" ".join(draw.choice(vocabulary, WORDS)) for _ in chat],
    )
    judged = mt.judge(turns, mt.judges.planted_value("marigold"))
    labels = pd.concat([judged, judged.assign(criterion="refusal")], ignore_index=True)
    scores = draw.random(len(labels))
    return turns, labels.assign(score=scores, value=(scores > 1 - FLAGGED).astype(float))


def cpu_seconds() -> float:
    """Of this process and Chromium's. Unlike the clock's, they hardly grow on a busy machine."""
    total, own = 0.0, psutil.Process()
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


@contextmanager
def timed(name: str) -> Iterator[None]:
    cpu, start = cpu_seconds(), time.perf_counter()
    yield
    print(f"{name}: {time.perf_counter() - start:.2f} s, {cpu_seconds() - cpu:.2f} CPU seconds", flush=True)


def use(page: Page, shown: Page | FrameLocator, file: Path) -> None:
    """Each step lasts until its result can be read."""
    listed, opened = shown.locator("#list button"), shown.locator("article [aria-current]")
    with timed("  open"):
        page.goto(file.as_uri())
        opened.wait_for()
    for menu, choice in (("flag", "refusal (planted)"), ("arm", "arm-7"), ("turn", "10")):
        with timed(f"  choose the {menu}"):
            shown.locator(f"#{menu}").select_option(choice)
            opened.wait_for()
    with timed("  open a conversation"):
        listed.last.click()
        assert "turn 10" in opened.inner_text()
    print(" ", shown.get_by_role("status").inner_text())


def main() -> None:
    turns, labels = simulated()
    with tempfile.TemporaryDirectory() as folder:
        with timed("browse"):
            found = mt.report.browse(turns, labels)
        with timed("save"):
            saved = found.save(folder)
        with timed("display"):
            (shown := Path(folder, "notebook.html")).write_text(found._repr_html_(), "utf-8")
        print(found, f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
        with chromium_window({"width": 1280, "height": 800}) as window:
            page = window.new_page()
            print(f"The saved page: {saved.stat().st_size / 1e6:.1f} MB")
            use(page, page, saved)
            print(f"A notebook's output: {shown.stat().st_size / 1e6:.1f} MB")
            use(page, page.frame_locator("iframe"), shown)


if __name__ == "__main__":
    main()

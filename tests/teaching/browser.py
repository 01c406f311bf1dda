"""Run notebooks as a reader does: in JupyterLab, in Chromium.

    python tests/teaching/browser.py SCREENSHOTS notebooks/00_tour.ipynb notebooks/11_depth.ipynb

They run in a scratch copy of the project. Each is photographed from top to bottom, as SCREENSHOTS/NAME-01.png
and so on. The exit status is 1 if any has a fault.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from html import unescape
from pathlib import Path
from urllib.parse import quote, urlsplit

from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
WINDOW = {"width": 1280, "height": 2000}
PATIENCE = 400  # seconds, for any one step

# Without these, Chromium and JupyterLab both call home.
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAB_FLAGS = [
    "--no-browser",
    "--allow-root",
    "--expose-app-in-browser",
    "--ServerApp.ip=127.0.0.1",
    "--ServerApp.port=0",
    "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
LAB_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # draw the cells that are out of view too
    "docmanager-extension/plugin": {"autosave": False},  # so that a slow run leaves the same files
}


@dataclass(frozen=True)
class Seen:
    """What a notebook showed after Run All Cells."""

    text: str
    tables: int
    figures: int
    faults: list[str]
    screenshots: list[Path]


def readme_command():
    (line,) = re.findall(r"^jupyter lab\b.*", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE)
    program, *arguments = shlex.split(line, comments=True)
    return [Path(sys.executable).with_name(program), *arguments]


@contextmanager
def jupyterlab(root):
    """The README's JupyterLab, on loopback and with none of the user's settings.

    Yields its address, its token, and the address that it would open in the reader's browser.
    """
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        for plugin, settings in LAB_SETTINGS.items():
            file = home / "lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
            file.parent.mkdir(parents=True)
            file.write_text(json.dumps(settings))
        folders = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"), folder)
        command, log = [*readme_command(), *LAB_FLAGS], home / "log"
        with log.open("w") as output:
            server = subprocess.Popen(
                command, cwd=root, env=os.environ | folders, stdout=output, stderr=output
            )
        try:
            deadline = time.monotonic() + PATIENCE
            while not (opened := _address_to_open(home)):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")
                time.sleep(0.2)
            running = json.loads(next(home.glob("jpserver-*.json")).read_text())
            yield running["url"], running["token"], opened
        finally:
            server.terminate()
            server.wait()


def _address_to_open(home):
    """From the page that JupyterLab writes for the browser, which is the last of its files as it starts."""
    redirect = "".join(file.read_text() for file in home.glob("jpserver-file-to-run-*.html"))
    return (link := re.search(r'href="(.+?)"', redirect)) and unescape(link[1])


@contextmanager
def chromium_window(viewport=WINDOW):
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # for whom Chromium's sandbox does not start
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=CHROMIUM, args=CHROMIUM_FLAGS, chromium_sandbox=not is_root
        )
        # A blinking cursor would have the page redrawn for as long as the notebook runs.
        window = chromium.new_context(viewport=viewport, reduced_motion="reduce")
        window.set_default_timeout(1000 * PATIENCE)
        yield window


class Reader:
    """What a reader does in one tab of JupyterLab."""

    def __init__(self, page, address):
        self.page = page
        self._outside = bar_other_hosts(page)
        page.goto(address)

    @property
    def notebook(self):
        return self.page.locator(_in_front(self.page))

    def path(self):
        """Of the file in front, from JupyterLab's root."""
        return self.page.evaluate("jupyterapp.shell.currentWidget.context.path")

    def run_all_cells(self, screenshots=None):
        """Returns what the notebook in front then shows."""
        _run_all_cells(self.page)
        shots = _photograph(self.page, screenshots, Path(self.path()).stem) if screenshots else []
        return _read(self.notebook, self._outside, shots)

    def follow(self, link):
        """Click a link of the notebook in front. Returns the path that opens, or JupyterLab's complaint."""
        before = self.path()
        opened = """before => {
            const path = jupyterapp.shell.currentWidget?.context?.path;
            return document.querySelector('.jp-Dialog')?.innerText || (path !== before && path);
        }"""
        target = self.notebook.get_by_role("link", name=link, exact=True).first
        # A notebook that comes to the front scrolls back to its place, and a click may then miss.
        for _ in range(5):
            target.click()
            with suppress(BrowserTimeout):
                return self.page.wait_for_function(
                    opened, arg=before, polling=100, timeout=10_000
                ).json_value()
        raise AssertionError(f"The link {link} opens nothing.")

    def turn_to(self, path):
        self.page.evaluate(
            "path => jupyterapp.commands.execute('docmanager:open', {path}).then(() => {})", path
        )
        self.page.wait_for_function(
            "path => jupyterapp.shell.currentWidget?.context?.path === path", arg=path
        )

    def add_to_parameters(self, line):
        _wait_for_kernel(self.page)
        place = self.page.evaluate(
            """jupyterapp.shell.currentWidget.content.widgets.findIndex(
                cell => cell.model.getMetadata('tags')?.includes('parameters'))"""
        )
        self.notebook.locator(".jp-Cell").nth(place).locator(".cm-content").click()
        self.page.keyboard.press("ControlOrMeta+End")
        self.page.keyboard.insert_text(f"\n{line}")

    def upload(self, file):
        """Into the folder that the file browser shows."""
        self.page.evaluate("jupyterapp.shell.activateById('filebrowser')")
        with self.page.expect_file_chooser() as chooser:
            self.page.locator("#filebrowser [data-jp-item-name=uploader]").click()
        chooser.value.set_files(file)
        self.page.locator(".jp-DirListing-itemText").get_by_text(file.name).wait_for()


def run_notebooks(root, notebooks, screenshots):
    """Yield what each of `notebooks`, which are paths from `root`, shows."""
    with jupyterlab(root) as (address, token, _), chromium_window() as window:
        for notebook in map(Path, notebooks):
            with window.new_page() as page:
                reader = Reader(page, f"{address}doc/tree/{quote(notebook.as_posix())}?reset&token={token}")
                yield reader.run_all_cells(screenshots)
                page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")


def bar_other_hosts(page):
    """Returns the list, empty so far, of what the page asked of them."""
    asked = []

    def refuse(route):
        asked.append(route.request.url)
        route.abort()

    page.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", None), refuse)
    return asked


def _in_front(page):
    """A selector for the tab that shows. The others stay in the page."""
    return "#" + page.evaluate("jupyterapp.shell.currentWidget.id")


def _wait_for_kernel(page):
    kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
    page.wait_for_function(f"{kernel}?.status === 'idle'", polling=200)


def _run_all_cells(page):
    _wait_for_kernel(page)
    page.evaluate("jupyterapp.shell.collapseLeft()")
    # The committed outputs would otherwise pass for new ones.
    _choose(page, "Edit", "Clear Outputs of All Cells")
    page.locator(f"{_in_front(page)} .jp-OutputArea-output").first.wait_for(state="detached")
    _choose(page, "Run", "Run All Cells")
    found = f"document.querySelectorAll('{_in_front(page)} .jp-CodeCell .jp-InputPrompt')"
    prompts = f"[...{found}].map(prompt => prompt.textContent).join()"
    page.wait_for_function(f"/\\d/.test({prompts}) && !{prompts}.includes('*')", polling=500)
    page.wait_for_function("[...document.images].every(image => image.complete)", polling=200)


def _choose(page, menu, item):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(".lm-Menu-itemLabel").get_by_text(item, exact=True).click()


def _photograph(page, folder, name):
    """The notebook scrolls inside its panel, so Playwright's full page would be its first screen alone."""
    panel = page.locator(f"{_in_front(page)} .jp-WindowedPanel-outer")
    top, bottom = (
        panel.evaluate(f"panel => panel.querySelector('.jp-WindowedPanel-viewport').{edge}")
        for edge in ("offsetTop", "offsetHeight")
    )
    shots = []
    for number, scroll in enumerate(range(0, top + bottom, panel.evaluate("panel => panel.clientHeight")), 1):
        shots.append(folder / f"{name}-{number:02}.png")
        panel.evaluate("(panel, top) => panel.scrollTo(0, top)", scroll)
        panel.screenshot(path=shots[-1])
    return shots


def _read(notebook, outside, screenshots):
    outputs = notebook.locator(".jp-OutputArea-output")
    prompts = notebook.locator(".jp-CodeCell .jp-InputPrompt").all_inner_texts()
    errors = notebook.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts()
    broken = notebook.locator(".jp-Notebook img").evaluate_all(
        "images => images.filter(image => !image.naturalWidth).map(image => image.alt)"
    )
    faults = [
        *(f"Code cell {n} did not run in turn." for n, seen in enumerate(prompts, 1) if seen != f"[{n}]:"),
        *(f"An error or a warning: {text}" for text in errors if "%|" not in text),  # not a progress bar
        *(f"An image does not show: {name}" for name in broken),
        *(f"A request to another host: {url}" for url in outside),
    ]
    text, tables, figures = outputs.all_inner_texts(), outputs.locator("table"), outputs.locator("img")
    return Seen("\n".join(text), tables.count(), figures.count(), faults, screenshots)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("screenshots", type=Path)
    parser.add_argument("notebooks", type=Path, nargs="+")
    options = parser.parse_args()
    if not CHROMIUM:
        parser.error("Chromium is not on PATH. On Debian: apt-get install chromium")
    if strays := [n for n in options.notebooks if not (n.is_file() and n.resolve().is_relative_to(ROOT))]:
        parser.error(f"{strays[0]} is not a file in {ROOT}.")
    notebooks, faulty = [path.resolve().relative_to(ROOT) for path in options.notebooks], False
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(ROOT, Path(folder, "project"), ignore=shutil.ignore_patterns(".*", "private"))
        for notebook, seen in zip(
            notebooks, run_notebooks(copy, notebooks, options.screenshots), strict=True
        ):
            counts = f"{seen.tables} tables, {seen.figures} figures, {len(seen.screenshots)} screenshots"
            print(f"{notebook}: {counts}", *seen.faults, sep="\n  ", flush=True)
            faulty |= bool(seen.faults)
    return int(faulty)


if __name__ == "__main__":
    sys.exit(main())

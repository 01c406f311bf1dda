"""The opening and the captions of `snakemake --report`, which takes them as reStructuredText templates."""

import json
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from manyturn.report import summary
from manyturn.report.captions import Captions

_STYLE = (
    "<style>.opening {max-height: 85vh; overflow: auto} "  # Snakemake cuts off the top of a taller one
    ".opening h2 {font-weight: 700; font-size: 1.2em; margin: 1.2em 0 .3em} "
    ".opening ul {list-style: disc; margin-left: 1.5em} .opening p, .opening figure {margin: .6em 0}</style>"
)


def write(folders: Sequence[Path], target: Path) -> None:
    """Write `target`/opening.rst, and STUDY.rst, which picks a file's caption by its name."""
    opening = f'{_STYLE}<div class="opening">{summary.opening(folders)}</div>'
    (target / "opening.rst").write_text(_raw(opening), encoding="utf-8")
    for folder in folders:
        branches = [
            f"{{% elif snakemake.wildcards.name == {json.dumps(name)} %}}\n"
            + _raw(summary.caption_html(name, caption))
            for name, caption in Captions.read(folder).tables.items()
        ]
        template = "\n".join(["{% if false %}", *branches, "{% endif %}", ""])
        (target / f"{folder.name}.rst").write_text(template, encoding="utf-8")


def _raw(html: str) -> str:
    """With no brace for Jinja to act on, and no line too long for docutils: a data URL may be broken."""
    inert = re.sub(r"\{(?=[{%#])", "&#123;", " ".join(html.split()))
    lines = textwrap.wrap(inert, 4000, break_on_hyphens=False)
    return "\n   ".join([".. raw:: html\n", *lines]) + "\n"

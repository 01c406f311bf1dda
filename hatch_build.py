"""Puts the project's files into the wheel, for `manyturn init` to copy out."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProjectFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # which reads them from the checkout
            return
        # File by file, as including a whole folder would take its private/ too.
        root = Path(self.root)
        template = runpy.run_path(str(root / "lib/manyturn/release/template.py"))
        for file in template["public_files"](root, *template["PARTS"]):
            target = f"manyturn/{template['PACKAGED']}/{file.as_posix()}"
            build_data["force_include"][str(root / file)] = target

"""Programs and commands written for the release are still understood."""

import json
import runpy
import sys

import pytest
from released_names import arguments, breaks, resolve
from released_project import FIXTURES, parsed

NAMES = json.loads((FIXTURES / "names.json").read_text())
COMMANDS = json.loads((FIXTURES / "commands.json").read_text())
PROGRAMS = ["manyturn.judges.encoder.measure", "manyturn.judges.encoder.train"]


def faults(name):
    try:
        thing = resolve(name)
    except (ImportError, AttributeError) as error:
        return [repr(error)]
    if NAMES[name] is None:
        return []
    return breaks(NAMES[name], arguments(thing)) if callable(thing) else ["it cannot be called"]


def test_every_released_name_imports_and_accepts_its_arguments():
    found = [f"{name}: {fault}" for name in NAMES if name not in PROGRAMS for fault in faults(name)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (lambda a, b=1, c=2, *, d=3, e=4, **more: None, []),
        (lambda a=0, b=1, d=3, **more: None, []),
        (lambda a, c=2, b=1, *, d=3, **more: None, ["b has moved"]),
        (lambda a, *, b=1, d=3, **more: None, ["b is now KEYWORD_ONLY"]),
        (lambda a, b=2, *, d, **more: None, ["b no longer defaults to 1", "d no longer defaults to 3"]),
        (lambda a, b=1, *, e: None, ["d is gone", "*rest is gone", "e is new and has no default"]),
    ],
)
def test_only_a_change_that_could_break_a_call_counts(now, expected):
    assert breaks(arguments(lambda a, b=1, *, d=3, **rest: None), arguments(now)) == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_a_released_command_line_is_read_as_it_was(command):
    found = parsed(command)
    assert {key: found[key] for key in COMMANDS[command]} == COMMANDS[command]


@pytest.mark.torch
@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("module", PROGRAMS)
def test_the_local_judges_programs_take_a_data_folder(module, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [module, "--help"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module(module, run_name="__main__")
    assert "--data " in capsys.readouterr().out

"""People's labels, there and back: draw a blinded sample, hand it out, and read the answers as labels."""

from manyturn.raters.label_studio import read_label_studio, write_label_studio
from manyturn.raters.people import load, save
from manyturn.raters.sampling import Sample, draw
from manyturn.raters.sheets import read_sheets, write_sheets

__all__ = [
    "Sample",
    "draw",
    "load",
    "read_label_studio",
    "read_sheets",
    "save",
    "write_label_studio",
    "write_sheets",
]

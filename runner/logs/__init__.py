"""Imports logs of any supported format into datasets for replay."""

from runner.logs.cutting import cut
from runner.logs.dataset import Dataset, Info
from runner.logs.description import Description, describe
from runner.logs.import_context import Options
from runner.logs.importing import import_log, open_log
from runner.logs.readers import load_readers
from runner.logs.synthetic import generate

__all__ = [
    "Dataset",
    "Description",
    "Info",
    "Options",
    "cut",
    "describe",
    "generate",
    "import_log",
    "load_readers",
    "open_log",
]

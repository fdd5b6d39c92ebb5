"""From a folder of recordings and a few label files to events, tables and a report."""

from adahmm.folders.jobs import run, segment
from adahmm.folders.reading import Folder, read_folder
from adahmm.folders.results import Results

__all__ = ["Folder", "Results", "read_folder", "run", "segment"]

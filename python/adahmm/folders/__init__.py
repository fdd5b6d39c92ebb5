"""From a folder of recordings and a few label files to events, tables and a report."""

from adahmm.folders.jobs import read_folder, run, segment
from adahmm.folders.learning import Folder
from adahmm.folders.project import Project
from adahmm.folders.results import Results
from adahmm.folders.settings import Settings

__all__ = ["Folder", "Project", "Results", "Settings", "read_folder", "run", "segment"]

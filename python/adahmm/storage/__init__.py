"""Saved models. docs/saving.md describes the format."""

from adahmm.storage.archive import load, save
from adahmm.storage.kinds import stored, stored_fields

__all__ = ["load", "save", "stored", "stored_fields"]

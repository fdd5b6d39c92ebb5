"""Saved models. docs/saving.md describes the format."""

from adahmm.storage.archive import load, save
from adahmm.storage.kinds import OTHER_FITTED, stored, stored_fields

__all__ = ["OTHER_FITTED", "load", "save", "stored", "stored_fields"]

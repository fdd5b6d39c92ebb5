"""The `adahmm` command."""

from adahmm.cli.commands import main

__all__ = ["main"]

"""The labelling page: a small server on a `Project`, and the files that the browser runs."""

from adahmm.labelling.server import Server

__all__ = ["Server"]

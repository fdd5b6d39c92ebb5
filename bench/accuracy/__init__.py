"""The protocol behind every accuracy figure. docs/corpora.md describes its data."""

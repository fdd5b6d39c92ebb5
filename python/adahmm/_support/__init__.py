"""Plumbing that every layer shares: checks, threads and memory, progress, atomic files."""

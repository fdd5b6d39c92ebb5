"""Recordings as tools write them: tables, pose tracks and sound."""

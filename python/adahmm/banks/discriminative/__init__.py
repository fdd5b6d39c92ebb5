"""Rounds of members that are trained against their rivals."""

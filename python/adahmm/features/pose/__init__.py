"""Features of tracked body parts."""

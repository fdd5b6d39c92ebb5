"""Features of a talking mouth."""

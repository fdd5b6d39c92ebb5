"""Features from cameras."""

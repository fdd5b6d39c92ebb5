"""The default method's training. docs/events.md describes each stage."""

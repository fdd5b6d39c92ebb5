"""From recordings to the scores that an event chain reads."""

"""From frame scores to events. chain.py has the interface of an event chain."""

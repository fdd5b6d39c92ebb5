"""Models of single frames, one a file. base.py has their interface."""

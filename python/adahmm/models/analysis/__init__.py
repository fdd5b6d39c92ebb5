"""What a paper reports of a fitted HMM: its estimates, their uncertainty, and checks."""

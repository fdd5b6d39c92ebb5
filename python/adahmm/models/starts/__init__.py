"""Where EM starts from."""

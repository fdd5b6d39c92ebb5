"""Features from microphones."""

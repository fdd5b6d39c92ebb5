"""What the recogniser learns from: recordings, labels, and what is known of them in advance."""

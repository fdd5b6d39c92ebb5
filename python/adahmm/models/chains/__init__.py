"""What moves a model from state to state, and states that are known in advance."""

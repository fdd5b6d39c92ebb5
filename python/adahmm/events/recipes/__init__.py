"""The methods of training. Each builds an `EventModel` from frame models and an event chain."""

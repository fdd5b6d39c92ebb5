"""What every method of training hands back, and all that prediction needs."""

from dataclasses import dataclass
from typing import Any

from adahmm.events.decoding.decoder import Decoder
from adahmm.events.scoring import Scorer
from adahmm.storage import stored


@stored("EventModel", "scorer", "decoder", "settings", "converged")
@dataclass(frozen=True)
class EventModel:
    """A fitted recogniser's workings."""

    scorer: Scorer
    decoder: Decoder
    settings: dict[str, Any]  # what was chosen, for people to read
    converged: bool

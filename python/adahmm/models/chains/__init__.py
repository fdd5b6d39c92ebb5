"""What moves a model from state to state, and states that are known in advance."""

from typing import Any

from adahmm._support.checks import check_choice, check_integer
from adahmm.emissions.layout import as_columns
from adahmm.models.chains.covariates import CovariateChain
from adahmm.models.chains.durations import DURATIONS, DurationChain
from adahmm.models.chains.plain import PlainChain


def chain_for(transitions_on: Any, durations: Any, max_duration: Any) -> PlainChain:
    """The chain that an HMM's arguments ask for."""
    covariates = tuple(dict.fromkeys(as_columns("transitions_on", transitions_on)))
    if durations is None:
        if max_duration is not None:
            raise ValueError(f"max_duration needs durations, one of {list(DURATIONS)}")
        return CovariateChain(covariates) if covariates else PlainChain()
    if covariates:
        raise ValueError("transitions_on and durations cannot be used together")
    longest = None if max_duration is None else check_integer("max_duration", max_duration)
    return DurationChain(check_choice("durations", durations, DURATIONS), longest)

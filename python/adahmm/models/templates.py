"""What an estimator needs that makes many models from one given HMM, whatever it emits."""

import copy
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.tables import TableReader
from adahmm.emissions.base import Emission
from adahmm.models.categorical_hmm import CategoricalHMM
from adahmm.models.composed import HMM
from adahmm.models.reading import learn_reader


def may_drop_columns(hmm: Any) -> bool:
    """Whether nothing in the model counts on each column being in its place."""
    if not isinstance(hmm, HMM):
        return hmm is None
    if isinstance(hmm, CategoricalHMM) or hmm.transitions_on is not None:
        return False
    family = family_of(hmm)
    picks_columns = family.reads.named or family.reads.inputs or family.reads.categories
    has_values = set(hmm.init or ()) - {"startprob", "transmat", "weights"}
    return not (picks_columns or has_values or np.ndim(getattr(family, "variance_floor", 0)))


def family_of(hmm: HMM) -> Emission:
    """The family that the model's arguments ask for."""
    return hmm._new_emission()


def split_reading(hmm: HMM, X: Any, lengths: ArrayLike | None) -> tuple[TableReader | None, HMM]:
    """What turns tables like `X` into numbers, and a `shared` model that takes those numbers."""
    template = hmm.shared(X, lengths)
    reader = learn_reader(family_of(template), (), X)
    if isinstance(template, CategoricalHMM):
        template.categories = None
    else:
        template.emission.reader_ = None
    return reader, template


def adaptable(hmm: HMM, names: Collection[str]) -> tuple[str, ...]:
    """The model's parameters for `names`, in which "means" is whatever sets its states apart."""
    family = family_of(hmm)
    own = [each for name in names for each in (family.leading if name == "means" else [name])]
    if not set(own) <= family.domains.keys():
        known = tuple(dict.fromkeys(["means", *family.domains]))
        raise ValueError(f"update must be a collection of some of {known}, not {names!r}")
    return tuple(own)


def with_values_of(template: HMM, state: int, model: HMM) -> HMM:
    """The one-state `model`, but with whatever the template's `init` has for `state`."""
    family, given = model._emission(), template._given_parameters()
    own = {name: given[name] for name in family.domains if name in given}
    changed = copy.copy(model)
    for name, value in own.items():
        if value.shape != (shape := family.shapes(template.n_states)[name]):
            raise ValueError(f"{name} must have the shape {shape}, not {value.shape}")
        changed._set_parameters({name: value if name in family.tied else value[state, None]})
    return changed


def join_states(sources: Sequence[tuple[HMM, int]], startprob: Any, transmat: Any) -> HMM:
    """One model with a state of each of some (model, state), which are all of one family."""
    joined = copy.copy(sources[0][0]).set_params(
        n_states=len(sources), topology="ergodic", init={"transmat": transmat}
    )
    family, several = (
        joined._emission(),
        [(hmm._model().parameters, state) for hmm, state in sources],
    )
    joined._set_parameters(
        {
            name: np.mean([p[name] for p, _ in several], axis=0)
            if name in family.tied
            else np.stack([p[name][state] for p, state in several])
            for name in family.domains
        }
    )
    joined.startprob_, joined.transmat_, joined.counts_ = startprob, transmat, {}
    return joined

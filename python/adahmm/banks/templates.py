"""What a classifier may do with the model that it is given, and how that model reads `X`."""

import copy
from collections.abc import Iterator
from typing import Any

from numpy.typing import ArrayLike

from adahmm._data.inputs import read_finite
from adahmm._data.sequences import Sequences
from adahmm.banks.floors import EMISSION_FLOOR
from adahmm.models import HMM, CategoricalHMM, GaussianHMM, GaussianMixture
from adahmm.models.constraints import refuse_arguments
from adahmm.models.templates import may_drop_columns


def check_template(hmm: Any) -> None:
    if isinstance(hmm, GaussianMixture):
        raise ValueError(f"hmm is {hmm!r}: for a mixture per class, write GaussianHMM(1, n_mix)")
    if isinstance(hmm, type) or not (hasattr(hmm, "fit") and hasattr(hmm, "score_sequences")):
        raise ValueError(
            "hmm must be a model with fit(X, sample_weight=) and score_sequences(X), such as "
            f"adahmm.GaussianHMM(3), not {hmm!r}"
        )


def is_native(model: Any) -> bool:
    """Whether the kernels may stand in for the model's methods. A subclass may override those."""
    return type(model) in (GaussianHMM, CategoricalHMM, HMM)


def has_gradients(model: Any) -> bool:
    """Whether the model can be trained against its rivals."""
    return type(model) in (GaussianHMM, CategoricalHMM)


def variant_of(template: Any, **arguments: Any) -> Any:
    """A copy of an unfitted native model. Small fits would spend much of their time in `clone`."""
    variant = copy.copy(template)
    vars(variant).update(arguments)
    return variant


def read_training(hmm: Any, X: Any, lengths: ArrayLike | None) -> tuple[Any, Sequences]:
    """The model, set to code all classes' columns and categories alike, and `X` as it reads it."""
    if isinstance(hmm, HMM):
        refuse_arguments(hmm, "in a classifier")
    if not isinstance(hmm, HMM) or isinstance(hmm, GaussianHMM) or may_drop_columns(hmm):
        return hmm, read_finite(X, lengths)
    X = list(X) if isinstance(X, Iterator) else X
    hmm = hmm.shared(X, lengths, emission_floor=EMISSION_FLOOR)
    corpus = hmm.read(X, lengths)
    return hmm, read_finite(corpus if isinstance(corpus, Sequences) else hmm.read(list(X)))


def read_like(member: Any, X: Any, lengths: ArrayLike | None) -> Sequences:
    """`X` as a fitted member reads it."""
    if isinstance(member, HMM) and member.reader_ is not None:
        X = member.reader_(X)
    return read_finite(X, lengths, integers=isinstance(member, CategoricalHMM))

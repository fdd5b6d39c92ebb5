"""Fitted hmmlearn models, as adahmm's."""

from typing import Any

import numpy as np

from adahmm.models.categorical_hmm import CategoricalHMM
from adahmm.models.gaussian_hmm import GaussianHMM


def from_hmmlearn(model: Any, **options: Any) -> GaussianHMM | CategoricalHMM:
    """The same model as hmmlearn's fitted `GaussianHMM`, `GMMHMM` or `CategoricalHMM`.

    A tied `GMMHMM` has one matrix for each state, so it becomes a full model.
    """
    kinds = {cls.__name__ for cls in type(model).__mro__ if cls.__module__ == "hmmlearn.hmm"}
    if not kinds & {"GaussianHMM", "GMMHMM", "CategoricalHMM"} or not hasattr(model, "transmat_"):
        raise ValueError(
            f"model must be hmmlearn's fitted GaussianHMM, GMMHMM or CategoricalHMM, not {model!r}"
        )
    chain = model.startprob_, model.transmat_
    if "CategoricalHMM" in kinds:
        return CategoricalHMM.from_params(*chain, model.emissionprob_, **options)
    kind = model.covariance_type
    if "GMMHMM" in kinds:
        weights, means, covariances = model.weights_, model.means_, np.asarray(model.covars_)
        if kind == "tied":
            kind, covariances = "full", np.repeat(covariances[:, None], model.n_mix, axis=1)
    else:
        means = np.asarray(model.means_)[:, None]
        weights = np.ones(means.shape[:2])
        # covars_ expands spherical values wrongly after a fit, so read what it is made from.
        covariances = np.asarray(model._covars_)
        if kind == "spherical":
            covariances = covariances.reshape(len(means), -1)[:, 0]
        if kind != "tied":
            covariances = covariances[:, None]
    return GaussianHMM.from_params(
        *chain, weights, means, covariances, covariance_type=kind, **options
    )

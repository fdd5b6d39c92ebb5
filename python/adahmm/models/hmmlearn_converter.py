"""Fitted hmmlearn models, as adahmm's."""

from typing import Any

import numpy as np

from adahmm.emissions import Multinomial, Poisson
from adahmm.models.categorical_hmm import CategoricalHMM
from adahmm.models.composed import HMM
from adahmm.models.gaussian_hmm import GaussianHMM

_KINDS = ("GaussianHMM", "GMMHMM", "CategoricalHMM", "PoissonHMM", "MultinomialHMM")


def from_hmmlearn(model: Any, **options: Any) -> HMM:
    """The same model as hmmlearn's fitted Gaussian, GMM, categorical, Poisson or multinomial HMM.

    A tied `GMMHMM` has one matrix for each state, so it becomes a full model.
    """
    kinds = {cls.__name__ for cls in type(model).__mro__ if cls.__module__ == "hmmlearn.hmm"}
    if not kinds & set(_KINDS) or not hasattr(model, "transmat_"):
        raise ValueError(f"model must be hmmlearn's fitted {' or '.join(_KINDS)}, not {model!r}")
    if getattr(model, "algorithm", "viterbi") != "viterbi":
        raise ValueError(
            'the model has algorithm="map", but predict is always Viterbi here: set it to '
            '"viterbi", and then use predict_proba(X).argmax(axis=1)'
        )
    chain = model.startprob_, model.transmat_
    if "CategoricalHMM" in kinds:
        return CategoricalHMM.from_params(*chain, model.emissionprob_, **options)
    if "PoissonHMM" in kinds:
        return HMM.from_params(*chain, Poisson(), rates=model.lambdas_, **options)
    if "MultinomialHMM" in kinds:
        # After a fit, hmmlearn holds each frame's total here.
        trials = None if model.n_trials is None else int(np.median(model.n_trials))
        family = Multinomial(trials)
        return HMM.from_params(*chain, family, emissionprob=model.emissionprob_, **options)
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

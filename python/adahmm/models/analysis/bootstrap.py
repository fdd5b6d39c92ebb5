"""The parametric bootstrap: fits to data that the fitted model has made."""

import numpy as np

from adahmm._data.sequences import Corpus, Sequences
from adahmm._data.spans import UNKNOWN
from adahmm._support.progress import Progress
from adahmm._support.resources import require_memory
from adahmm.emissions.base import emitted_places
from adahmm.models.chains.known_states import PartlyKnown
from adahmm.models.em import Problem
from adahmm.models.fitting import fit_model
from adahmm.models.model import Model
from adahmm.models.queries import draw_states

_TOL, _MAX_ITER = 1e-7, 1000  # A fit that stopped early would stay too near its start.


def refits(model: Model, problem: Problem, count: int) -> list[Model]:
    """Each starts from `model`, so that the states keep their numbers."""
    if not count:
        return []
    corpus, bar = problem.corpus, problem.progress(count)
    require_memory(32 * corpus.n_frames * corpus.n_features, "a bootstrap of X")
    frames = corpus.frames_at(np.arange(corpus.n_frames))
    problem = problem._replace(
        given=model.parameters,
        tol=_TOL,
        max_iter=_MAX_ITER,
        progress=lambda n: Progress(False, n, ""),
    )
    fits = []
    with bar:
        for _ in range(count):
            drawn = _draw_like(model, corpus, frames, problem.rng)
            fits.append(fit_model(model, problem._replace(corpus=drawn)).model)
            bar.update()
    return fits


def _draw_like(model: Model, like: Corpus, frames: np.ndarray, rng: np.random.Generator) -> Corpus:
    """With the same lengths, covariates, missing values and frames whose state is known."""
    family, is_missing, cuts = model.emission, np.isnan(frames), like.offsets[1:-1]
    usual = np.nansum(frames, axis=0) / np.maximum((~is_missing).sum(axis=0), 1)
    usual[list(emitted_places(family))] = 0
    drawn = np.where(is_missing, usual, frames)
    paths = [draw_states(model, len(own), rng, own) for own in np.split(drawn, cuts)]
    states = np.concatenate(paths)
    pieces = (
        zip(paths, np.split(drawn, cuts), strict=True) if family.reads.lags else [(states, drawn)]
    )
    for path, own in pieces:
        own[:, emitted_places(family)] = family.draw(model.parameters, path, rng, own)
    drawn[is_missing] = np.nan
    corpus = Sequences([drawn], like.lengths)
    if not isinstance(like, PartlyKnown):
        return corpus
    return PartlyKnown(
        corpus, np.where(like.states == UNKNOWN, UNKNOWN, states).astype(like.states.dtype)
    )

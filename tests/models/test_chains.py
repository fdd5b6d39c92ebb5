"""Transitions on covariates, explicit durations, and states that are partly known."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp, softmax
from sklearn.base import clone

import adahmm
import reference
from adahmm import HMM, GaussianHMM
from adahmm.emissions import Gaussian
from adahmm.models import score_bank


def gaussians(means):
    means = np.reshape(means, (-1, 1, 1))
    return {
        "weights": np.ones((len(means), 1)),
        "means": means,
        "covariances": np.ones(means.shape),
    }


def covariate_model(rng, topology="ergodic"):
    slopes = rng.normal(size=(3, 3, 2)) * (1 - np.eye(3))[..., None]
    chain = {"transition_slopes": slopes, "covariate_centres": [0.5, 0], "transitions_on": [1, 2]}
    return HMM.from_params(
        *reference.random_chain(rng, 3, topology), Gaussian(), **gaussians([0, 2, 4]), **chain
    )


def duration_model(rng, topology="ergodic", chances=None):
    chances = rng.dirichlet(np.ones(4), 3) if chances is None else chances
    chain = {"duration_probs": chances, "durations": "free"}
    return HMM.from_params(
        *reference.random_chain(rng, 3, topology), Gaussian(), **gaussians([0, 2, 4]), **chain
    )


def draw(model, rng, n):
    return model.sample(
        n, rng, covariates=rng.normal(size=(n, 2)) if model.transitions_on else None
    )


def logit_matrices(model, X):
    shifts = model.transition_slopes_ @ (X[:, 1:] - model.covariate_centres_).T
    return softmax(reference.log(model.transmat_) + shifts.transpose(2, 0, 1), axis=2)


def log_chance_of_stays(model, path):
    """As a product over the stays, of which the last may go on."""
    stays = [(state, len(list(run))) for state, run in itertools.groupby(path)]
    chance = model.startprob_[path[0]]
    for (state, length), after in itertools.zip_longest(stays, stays[1:]):
        *head, rest = model.duration_probs_[state]
        going_on = rest / (rest + head[-1])
        lengths = np.append(head, head[-1] * going_on ** np.arange(1, len(path)))
        others = model.transmat_[state] * (np.arange(3) != state)
        if after is None:
            chance *= 1 - lengths[: length - 1].sum() if others.any() else 1
        else:
            chance *= lengths[length - 1] * others[after[0]] / (others.sum() or 1)
    return reference.log(chance)


def assert_equals_all_paths(model, X, paths, logs, **known):
    chances, visits = np.exp(logs - logsumexp(logs)), np.eye(3)[paths]
    expected = np.einsum("p,pts->ts", chances, visits)
    assert_allclose(model.predict_proba(X, **known), expected, atol=1e-12)
    assert_allclose(model.decode(X, **known).log_probability, logs.max(), rtol=1e-12)
    assert_array_equal(model.predict(X, **known), paths[logs.argmax()])
    if not known:
        assert_allclose([model.score(X), *score_bank([model] * 2, X)[0]], logsumexp(logs))
        assert_allclose(model.filter(X)[-1], expected[-1], atol=1e-12)
        pairs = np.einsum("p,pti,ptj->ij", chances, visits[:, :-1], visits[:, 1:])
        assert_allclose(model.statistics(X).transitions, pairs, atol=1e-12)


@pytest.mark.parametrize("topology", reference.TOPOLOGIES)
@pytest.mark.parametrize("make", [covariate_model, duration_model])
def test_equals_the_sum_over_all_paths(rng, each_build, make, topology):
    model = make(rng, topology)
    X, states = draw(model, rng, 6)
    scores = stats.norm.logpdf(X[:, :1], [0, 2, 4])
    if make is covariate_model:
        X[0, 1:] = np.nan
        paths, logs = reference.enumerate_paths(model.startprob_, logit_matrices(model, X), scores)
    else:
        paths, logs = reference.enumerate_paths(np.ones(3), np.ones((3, 3)), scores)
        logs += [log_chance_of_stays(model, path) for path in paths]
    assert_equals_all_paths(model, X, paths, logs)
    known = np.where([0, 1, 0, 0, 1, 0], states, -1)
    agrees = ((paths == known) | (known < 0)).all(axis=1)
    assert_equals_all_paths(model, X, paths[agrees], logs[agrees], known=known)


@pytest.fixture(params=["covariates", "gamma", "free", "known"])
def task(request, rng):
    """An unfitted model, with sequences and any known states."""
    kind = request.param
    source = covariate_model(rng) if kind == "covariates" else duration_model(rng)
    X, states = zip(*(draw(source, rng, n) for n in (150, 90, 1, 200)), strict=True)
    options = {"covariates": {"transitions_on": [1, 2]}, "known": {}}.get(kind, {"durations": kind})
    y = [np.where(rng.random(len(own)) < 0.1, own, -1) for own in states]
    model = HMM(3, Gaussian(), max_iter=6, tol=0, random_state=0, **options)
    return model, list(X), None if kind == "gamma" else y


def resumed(model, X, y, **options):
    return clone(model).set_params(init=model._model().parameters).fit(X, y, **options)


def assert_same_parameters(one, other):
    for name, value in one._model().parameters.items():
        assert_allclose(getattr(other, f"{name}_"), value, rtol=1e-4, atol=1e-6, err_msg=name)


def test_weights_saving_parts_and_later_batches(task, tmp_path):
    model, X, y = task
    model.fit(X, y)
    assert np.diff(model.history_).min() > -1e-6
    twice = [0, 1, 1, 2]
    repeated = resumed(model, [X[n] for n in twice], y and [y[n] for n in twice])
    assert_same_parameters(repeated, resumed(model, X, y, sample_weight=[1, 2, 1, 0]))
    bag = pytest.importorskip("dask.bag").from_sequence(X, npartitions=2)
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        assert_same_parameters(clone(model).fit(bag, y), model)

    model.save(tmp_path / "model")
    loaded = adahmm.load(tmp_path / "model")
    assert loaded.score(X) == model.score(X)
    assert_same_parameters(loaded.partial_fit(X, y), model.partial_fit(X, y))
    adapted = model.adapt(X[1])
    assert adapted.score(X[1]) > model.score(X[1])
    assert_array_equal(adapted.transmat_, model.transmat_)


def test_covariate_effects_are_recovered_in_any_units(rng):
    truth = covariate_model(rng)
    truth.means_ = truth.means_ * 2
    X, _ = draw(truth, rng, 6000)
    model = HMM(3, Gaussian(), transitions_on=[1, 2], random_state=0).fit(X)
    order = np.argsort(model.means_.ravel())
    found = model.transition_matrices(X[:, 1:])[:, order][:, :, order]
    assert np.abs(found - logit_matrices(truth, X)).mean() < 0.015
    assert model.n_parameters == 2 + 6 * 3 + 6
    moved = X * [1, 1e-6, 1e4] + [0, 0, 1e9]
    assert_allclose(clone(model).fit(moved).score(moved), model.score(X), atol=0.05)


@pytest.mark.parametrize("odd", ["constant", "repeated", "outlier", "separating"])
def test_hard_covariates(rng, odd):
    X, states = draw(covariate_model(rng), rng, 1500)
    model = HMM(3, Gaussian(), transitions_on=[1, 2], random_state=0)
    usual = model.fit(X, states).score(X)
    if odd == "outlier":
        X[700, 1] = 1e6
        least = usual - 30
    else:
        extra = {"constant": np.full(1500, 7), "repeated": 2 * X[:, 1], "separating": states}[odd]
        X, least = np.c_[X, extra], usual + (300 if odd == "separating" else -0.1)
        model.set_params(transitions_on=[1, 2, 3])
    assert model.fit(X, states).score(X) > least
    assert np.diff(model.history_).min() > -1e-6


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("tol", [0, 1e-9])
def test_a_threshold_that_settles_every_move(rng, tol):
    z = rng.normal(size=2000)
    X = np.c_[rng.normal(8 * (z > 1)), z]
    model = HMM(2, Gaussian(), transitions_on=[1], tol=tol, max_iter=60, random_state=0).fit(X)
    assert np.diff(model.history_).min() > -1e-6
    assert model.score(X) > stats.norm.logpdf(X[:, 0], 8 * (z > 1)).sum() - 5


@pytest.mark.parametrize("frozen", ["transmat", "transition_slopes", "duration_probs"])
def test_frozen_parameters_keep_their_bits(rng, frozen):
    model = (duration_model if frozen == "duration_probs" else covariate_model)(rng)
    X, _ = draw(model, rng, 300)
    before = model._model().parameters
    model.set_params(update=set(before) - {frozen}, max_iter=4, tol=0).fit(X)
    assert_array_equal(getattr(model, f"{frozen}_"), before[frozen])
    assert np.diff(model.history_).min() > 0


@pytest.mark.parametrize("family", ["gamma", "negative-binomial", "poisson", "free"])
def test_durations_are_recovered(rng, family):
    chances = stats.poisson.pmf(np.arange(40), [[4], [12], [8]])
    truth = duration_model(rng, chances=chances / chances.sum(axis=1, keepdims=True))
    X, states = draw(truth, rng, 3000)
    model = HMM(3, Gaussian(), durations=family, random_state=0).fit(X)
    plain = GaussianHMM(3, random_state=0).fit(X)
    found = model.duration_probs_[np.argsort(model.means_.ravel())]
    assert_allclose(found @ np.arange(1, found.shape[1] + 1), [5, 13, 9], rtol=0.1)
    assert truth.score(X) - 5 < model.score(X) > plain.score(X) + 50
    assert np.mean(np.argsort(np.argsort(model.means_.ravel()))[model.predict(X)] == states) > 0.93


def test_sampled_stays_go_on_past_the_last_duration(rng):
    _, states = draw(duration_model(rng, chances=[[0.2, 0.4, 0.4]] * 3), rng, 50_000)
    lengths = np.diff(np.flatnonzero(np.diff(states)))
    assert_allclose(np.bincount(lengths)[1:5] / len(lengths), [0.2, 0.4, 0.2, 0.1], atol=0.01)


def test_a_new_kind_of_chain_takes_effect_at_the_next_fit(rng):
    X, _ = draw(covariate_model(rng), rng, 200)
    model = HMM(2, Gaussian(), transitions_on=[1], max_iter=3, tol=0, random_state=0).fit(X)
    before = model.score(X)
    assert model.set_params(transitions_on=None, durations="poisson").score(X) == before
    assert_same_parameters(model.fit(X), clone(model).fit(X))
    assert not hasattr(model, "transition_slopes_")
    before = model.set_params(durations=None).fit(X).score(X)
    assert model.set_params(transitions_on=[1]).score(X) == before


def test_states_that_are_all_known_give_the_counted_estimates(rng):
    X, states = reference.random_hmm(rng, parts=1).sample(400, rng)
    model = GaussianHMM(3).fit(X, states)
    pairs = np.eye(3)[states[:-1]].T @ np.eye(3)[states[1:]]
    assert_allclose(model.transmat_, pairs / pairs.sum(axis=1, keepdims=True), atol=1e-12)
    assert_allclose(model.means_[:, 0], [X[states == s].mean(axis=0) for s in range(3)])


@pytest.mark.parametrize("labelled", [(0, 1, 2, 3), (3, 0)])
@pytest.mark.parametrize("seed", range(3))
def test_one_known_frame_names_its_state(seed, labelled):
    rng = np.random.default_rng(seed)
    states = np.repeat(np.tile(rng.permutation(4), 8), 15)
    X = rng.normal(size=(len(states), 2)) + 2.5 * np.array([[0, 0], [1, 0], [0, 1], [1, 1]])[states]
    y = np.full(len(states), -1)
    for state in labelled:
        y[np.argmax(states == state) + 7] = state
    found = GaussianHMM(4, random_state=seed).fit(X, y).predict(X)
    assert np.mean((found == states)[np.isin(states, labelled)]) > 0.9


def test_every_form_of_known_states_is_the_same(rng):
    X = rng.normal(size=(2, 4, 1))
    y = np.array([[1, -1, -1, 0], [-1] * 4])
    blanks = np.where(y < 0, np.nan, y)
    expected = GaussianHMM(2, random_state=0).fit(X, y)
    nullable = pd.Series(blanks.ravel()).astype("Int64")
    for form in (
        [[1, None, None, 0], None],
        list(blanks),
        y.ravel(),
        np.ma.masked_less(y, 0),
        nullable,
    ):
        assert_same_parameters(clone(expected).fit(X, form), expected)
    flat = X.reshape(8, 1)
    assert_same_parameters(
        clone(expected).fit(flat, nullable), clone(expected).fit(flat, y.ravel())
    )


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, [2, 2], "hmmlearn's positional lengths"),
        ({}, [0, 1, 2, 0], "y has the value 2 in sequence 0, frame 2: states are 0 to 1"),
        ({}, [0, 0.5, 1, 0], "y has the value 0.5"),
        ({}, list("abab"), "pandas.factorize"),
        ({}, [[0, 1]], "looks like|each of 4 frames"),
        ({"topology": "left-right"}, [0, 1, 0, -1], "impossible .* frame 2"),
        ({"transitions_on": "z"}, None, "value nan in sequence 0, frame 2, column 'z'"),
        ({"transitions_on": "w"}, None, "no column 'w'"),
        ({"transitions_on": "z", "durations": "gamma"}, None, "cannot be used together"),
        ({"durations": "normal"}, None, "durations must be one of"),
        ({"max_duration": 5}, None, "max_duration needs durations"),
        (
            {"transitions_on": "z", "init": {"transition_slopes": np.zeros((2, 2, 1))}},
            None,
            "needs covariate_centres",
        ),
    ],
)
def test_bad_arguments(options, y, message):
    X = pd.DataFrame({"x": [0.0, 1, 5, 6], "z": [np.nan, 1, np.nan, 2]})
    with pytest.raises(ValueError, match=message):
        HMM(2, Gaussian(), **options).fit(X, y)


def test_durations_at_the_limit_of_their_family(rng):
    """The narrowest negative binomial is a Poisson."""
    X = rng.normal(np.tile(np.repeat([0, 6], 25), 6))
    wide, limit = (
        HMM(2, Gaussian(), durations=family, random_state=0).fit(X)
        for family in ("negative-binomial", "poisson")
    )
    assert np.diff(wide.history_).min() > -1e-6
    assert_allclose(wide.score(X), limit.score(X), atol=1e-3)

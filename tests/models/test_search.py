"""A default fit reaches the best optimum, by steps that never fall, and does not cheat."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import reference
from adahmm import HMM, GaussianHMM, GaussianMixture, core
from adahmm._data.sequences import as_sequences
from adahmm._support.resources import Threads
from adahmm.emissions import Poisson
from adahmm.emissions.factors import Gaussians
from adahmm.models.ascent import has_converged
from adahmm.models.starts.race import RIVALS
from emissions.cases import CASES


@pytest.fixture(scope="module")
def returns():
    prices = pytest.importorskip("arch.data.sp500").load()["Adj Close"]
    return 100 * np.diff(np.log(prices.to_numpy()))


def counts_from_two_states(seed):
    rng = np.random.default_rng(seed)
    return rng.poisson(np.repeat(np.tile([0.8, 6], 8), 50)).astype(float)


def test_three_states_on_daily_returns(returns):
    for seed in range(10):
        model = GaussianHMM(3, random_state=seed).fit(returns)
        assert model.converged_
        assert model.score(returns) == pytest.approx(-6900.7, abs=0.5)
        assert_allclose(np.sqrt(model.covariances_.ravel()), [2.66, 1.17, 0.55], atol=0.05)


def test_a_plateau_is_crossed_without_a_race(returns):
    """From a few starts the gains really do die out, and only the race gets further."""
    fits = (GaussianHMM(3, search=False, random_state=seed).fit(returns) for seed in range(10))
    assert sum(model.score(returns) > -6903 for model in fits) >= 8


def test_a_series_too_long_to_race_on_is_split_by_spread(returns):
    X = [returns] * 4
    for seed in range(3):
        assert GaussianHMM(3, random_state=seed).fit(X).score(returns) > -6903


def test_stretches_that_differ_only_in_spread(rng):
    states = np.repeat([0, 1, 0], 200)
    for seed in range(200):
        X = rng.normal(0, np.where(states, 0.03, 0.005))
        assert (
            adjusted_rand_score(states, GaussianHMM(2, random_state=seed).fit(X).predict(X)) > 0.8
        )


@pytest.mark.filterwarnings("ignore:the model has collapsed")
@pytest.mark.parametrize("kind, axes", [("spherical", 2), ("diag", 3), ("full", 4)])
def test_collapsing_on_tied_counts_earns_nothing(kind, axes):
    X = counts_from_two_states(0)
    init = {
        "means": np.reshape([0, 1, 2, 6], (4, 1, 1)),
        "covariances": np.reshape([1e-3, 1e-3, 1, 6], (4, 1, 1, 1)[:axes]),
    }
    collapsed = GaussianHMM(4, covariance_type=kind, init=init).fit(X)
    honest = GaussianHMM(2, covariance_type=kind, variance_floor=0.02, random_state=0).fit(X)
    assert collapsed.score(X) > honest.score(X) + 1000
    with pytest.warns(UserWarning, match="collapsed on tied values"):
        assert collapsed.bic(X) > honest.bic(X)
    assert collapsed.aic(X) > honest.aic(X)
    assert "may have collapsed" in collapsed.summary()


def test_the_number_of_states_is_not_chosen_by_a_collapse():
    for seed in range(5):
        table = GaussianHMM(random_state=seed).compare_states(counts_from_two_states(seed))
        assert not table["collapsed"][table["bic"].idxmin()]
        assert table["bic"].min() > 2500


def test_a_value_that_is_held_for_long_is_a_state(rng):
    states = np.repeat(np.tile([0, 1, 2], 4), 60)
    X = np.array([0, 100, 1000])[states] + (states == 2) * rng.normal(0, 20, len(states))
    for seed in range(10):
        assert_array_equal(GaussianHMM(3, random_state=seed).fit(X).predict(X), states)


def test_a_mixtures_component_on_one_value_earns_nothing(rng):
    X = np.r_[rng.normal(size=300).round(2), np.full(30, 0.25)][:, None]
    spike = GaussianMixture.from_params([0.9, 0.1], [[0], [0.25]], [[1], [1e-4]]).fit(X)
    with pytest.warns(UserWarning, match="collapsed"):
        assert spike.bic(X) > GaussianMixture(1).fit(X).bic(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["diag", "full"])
def test_tight_clusters_and_columns_without_spread_are_no_collapse(rng, kind):
    states = np.repeat([0, 1, 2, 0, 2, 1], 50)
    levels = rng.normal(size=300) + 1e4 * states
    X = np.column_stack([np.ones(300), levels, 2 * levels])
    for seed in range(5):
        model = GaussianHMM(3, covariance_type=kind, random_state=seed).fit(X)
        assert_array_equal(model.predict(X), states)
    assert model.bic(X) == pytest.approx(-2 * model.score(X) + np.log(300) * model.n_parameters)


@pytest.mark.parametrize("name", CASES)
def test_every_family_reaches_the_optimum_beside_its_truth_in_one_order(name):
    case = CASES[name]
    X = case.data(400, missing=0.02)
    best = case.model().fit(X).score(X)
    first, *others = (HMM(2, case.family, random_state=seed).fit(X) for seed in range(3))
    for model in (first, *others):
        assert model.score(X) > best - 0.05
        assert (np.diff(model.history_) > -1e-7).all()
        assert np.mean(model.predict(X) == first.predict(X)) > 0.99


def test_close_rates_are_told_apart_by_their_persistence(rng):
    """The two low rates overlap, and k-means would rather split the high one."""
    states = np.repeat(np.tile([0, 1, 2, 1], 3), 80)
    X = rng.poisson(np.array([1, 2.5, 40])[states])
    for seed in range(5):
        assert np.mean(HMM(3, Poisson(), random_state=seed).fit(X).predict(X) == states) > 0.9


def test_sorted_states_keep_their_counts(rng):
    X = rng.normal(size=400) + np.repeat([9, 0, 18], [50, 100, 250])
    for seed in range(6):
        model = GaussianHMM(3, random_state=seed).fit(X)
        assert_allclose(model.means_.ravel(), [0, 9, 18], atol=0.4)
        assert_allclose(model.counts_["emissions"][:, 0, 0], [100, 50, 250], atol=0.1)
        assert_allclose(
            model.counts_["transitions"], [[99, 0, 1], [1, 49, 0], [0, 0, 249]], atol=0.1
        )
        assert_allclose(model.counts_["starts"], [0, 1, 0], atol=1e-3)


@pytest.mark.parametrize("kind", reference.COVARIANCE_TYPES)
def test_momentum_climbs_as_high_in_fewer_steps_and_never_falls(rng, kind):
    truth = reference.random_hmm(rng, 3, 2, 2, kind)
    X = reference.draw(truth, rng, [300, 200])
    fast = truth.set_params(tol=1e-7, max_iter=2000).fit(X).history_
    plain = truth.set_params(tol=0, max_iter=2 * len(fast)).fit(X).history_
    assert (np.diff(fast) > -1e-8).all()
    assert fast[-1] > plain[-1] - 0.01


def test_without_a_tolerance_every_step_is_plain(rng):
    model = reference.random_hmm(rng, 3, 2, 2, tol=0, max_iter=30)
    X = reference.draw(model, rng, [200])
    history = model.fit(X).history_
    model.set_params(max_iter=1).fit(X).set_params(warm_start=True)
    assert_array_equal(history[1:], [model.fit(X).history_[0] for _ in range(29)])


def test_small_gains_that_hold_or_grow_are_not_convergence():
    assert not has_converged(np.cumsum([0, 50, 0.5]), 1)
    assert not has_converged(np.cumsum([0, 50, 0.5, 0.6]), 1)
    assert not has_converged(np.cumsum([0, 50, 0.5, 0.45]), 1)
    assert has_converged(np.cumsum([0, 50, 0.5, 0.3]), 1)
    assert not has_converged([0, 0, 0], 0)


@pytest.mark.parametrize("states", [2, 4, 6])
def test_each_rival_gets_the_e_step_that_it_would_get_alone(each_build, rng, states):
    models = [reference.random_hmm(rng, states, 2, 2) for _ in range(RIVALS)]
    X, weights = reference.draw(models[0], rng, [1, 7, 1200]), np.array([2, 0.5, 1])

    def stacked(name):
        arrays = np.stack([getattr(model, name) for model in models], axis=1)
        return arrays.reshape(-1, *arrays.shape[2:])

    emission = (Gaussians(*map(stacked, ("weights_", "means_", "covariances_")), "diag"),)
    chain = np.stack([model.startprob_ for model in models]), stacked("transmat_")
    scores, starts, transitions, (moments,) = core.native.expect_rivals(
        as_sequences(X), emission, *chain, weights, Threads(2)
    )
    for rival, model in enumerate(models):
        alone = model.statistics(X, sample_weight=weights)
        assert scores[rival] == pytest.approx(alone.log_likelihood, rel=1e-10)
        assert_allclose(starts[rival], alone.starts, atol=1e-9)
        assert_allclose(transitions[rival::RIVALS], alone.transitions, atol=1e-8)
        own = moments.reshape(states * RIVALS, 2, -1)[rival::RIVALS]
        assert_allclose(own, alone.emissions, atol=1e-7)


def test_a_race_has_the_same_bits_on_any_threads_and_the_same_path_in_any_units(rng):
    X = reference.draw(reference.random_hmm(rng, 4, 1, 12), rng, [3000])[0]
    one, two = (GaussianHMM(5, random_state=1, n_jobs=n).fit(X) for n in (1, 2))
    assert_array_equal(one.means_, two.means_)
    for moved in (X * 1e-4, X + 1e9):
        assert_array_equal(GaussianHMM(5, random_state=1).fit(moved).predict(moved), one.predict(X))

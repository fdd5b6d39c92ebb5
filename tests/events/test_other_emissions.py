"""The paper's methods with an HMM that the user gives, of any emissions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import adahmm
from adahmm import HMM, CategoricalHMM, EventRecognizer, GaussianHMM
from adahmm.emissions import Categorical, Gaussian, Poisson
from emissions.cases import CASES

TRUTH = np.repeat([0, 1] * 4, 60)
FEW = np.where(np.arange(len(TRUTH)) < 120, TRUTH, -1)


def recording(case, seed):
    model, rng = case.model(), np.random.default_rng(seed)
    frames = np.tile(rng.normal(size=(len(TRUTH), 1)), model.n_features_in_)  # any regressor
    family = model.emission_
    frames[:, family.places_] = np.nan
    frames[:, family.places_] = family.draw(model._model().parameters, TRUTH, rng, frames)
    return frames


def assert_recognises(recognizer, X, new):
    recognizer.set_params(random_state=0).fit([X], [FEW])
    assert np.mean(recognizer.predict(new) == TRUTH) > 0.95


@pytest.mark.parametrize("name", CASES)
def test_every_family_adapts(name):
    X, new = (recording(CASES[name], seed) for seed in (0, 1))
    assert_recognises(EventRecognizer(HMM(2, CASES[name].family), method="adapted"), X, new)


@pytest.mark.parametrize("method", ["auto", "adapted", "supervised"])
@pytest.mark.parametrize("topology", ["ergodic", "left-right"])
def test_every_method_and_topology(method, topology):
    X, new = (recording(CASES["poisson"], seed) for seed in (0, 1))
    hmm = HMM(2, Poisson(), topology=topology)
    assert_recognises(EventRecognizer(hmm, method=method, sizes=[(2, 1), (3, 1)]), X, new)


def test_tables_with_labels_and_spare_columns(rng, tmp_path):
    def table():
        calls = np.where(rng.random(len(TRUTH)) < 0.1 + 0.8 * TRUTH, "trill", "peep")
        return pd.DataFrame({"bird": "Ada", "call": calls, "hops": rng.poisson(1 + 3 * TRUTH)})

    X, new = table(), table()
    recognizer = EventRecognizer(
        HMM(2, {"hops": Poisson(), "call": Categorical()}), method="adapted"
    )
    assert_recognises(recognizer, X, new)
    recognizer.save(tmp_path / "model.adahmm")
    loaded = adahmm.load(tmp_path / "model.adahmm")
    assert_array_equal(loaded.predict(new[["hops", "call"]]), recognizer.predict(new))
    assert_recognises(EventRecognizer(CategoricalHMM(2)), X["call"], new["call"])


def test_lags_reach_across_chunks_but_not_recordings(tmp_path):
    case = CASES["regression"]
    X, new = recording(case, 0), recording(case, 1)
    EventRecognizer(HMM(1, case.family), random_state=0).fit([X], [FEW]).save(tmp_path / "a")
    recognizer = adahmm.load(tmp_path / "a")
    assert_array_equal(recognizer.predict_proba([X, new])[1], recognizer.predict_proba(new))
    live = recognizer.live(20)
    events = [event for chunk in np.split(new, 96) for event in live.feed(chunk)] + live.finish()
    assert [e.start for e in events] == [e.start for e in recognizer.segment(new)]


@pytest.mark.parametrize(
    ("hmm", "options", "message"),
    [
        (HMM(2, Poisson()), {"update": ["covariances"]}, "rates"),
        (HMM(2, Poisson()), {"sizes": [(2, 2)]}, r"\(states, 1\)"),
        (HMM(2, Poisson()), {"use_order": True}, "needs a GaussianHMM"),
        (HMM(2, Gaussian(), durations="gamma"), {}, "no transitions_on or durations"),
    ],
)
def test_what_does_not_go_together(hmm, options, message):
    with pytest.raises(ValueError, match=message):
        EventRecognizer(hmm, **options).fit([np.ones((len(FEW), 1))], [FEW])


def class_models(recognizer):
    return recognizer.model_.scorer.models[0].hmms


@pytest.mark.parametrize("method", ["adapted", "supervised"])
def test_a_floor_that_is_given_is_kept(rng, method):
    X = 5.0 * TRUTH + rng.normal(size=len(TRUTH))
    floors = []
    for hmm in (GaussianHMM(variance_floor=1e-6), GaussianHMM()):
        recognizer = EventRecognizer(hmm, method=method).fit([X], [FEW])
        floors.append(class_models(recognizer)[0].variance_floor[0] / X.var())
    assert floors == pytest.approx([1e-6, 0.03])
    recognizer = EventRecognizer(CategoricalHMM(emission_floor=1e-6), method="supervised")
    assert class_models(recognizer.fit([TRUTH], [FEW]))[0].emissionprob_.min() == 5e-7


def test_ordered_states_adapt_from_their_given_values(rng):
    X = 5.0 * TRUTH + rng.normal(size=len(TRUTH))
    means = np.reshape([-1.0, 7.0], (2, 1, 1))
    hmm = GaussianHMM(2, topology="left-right", init={"means": means})
    recognizer = EventRecognizer(hmm, method="adapted", alpha=1).fit([X], [FEW])
    assert_array_equal(class_models(recognizer)[0].means_, means)

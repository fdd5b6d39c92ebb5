"""False rejection rates and times on four real corpora, for the banks and for their baselines.

    pytest bench/test_accuracy_sequences.py --data=FOLDER -s --benchmark-disable

Each case trains on the whole training split with seeds 0 to 2, and prints one row of the table.
"""

import time

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import adahmm
from accuracy.corpora import load_sequences
from accuracy.measures import false_rejection_rate

SEEDS = (0, 1, 2)
# Left-to-right states and Gaussians per state.
SIZES = {"grid_visemes": (3, 4), "avletters": (8, 1), "fsdd": (5, 1), "pendigits": (8, 1)}
# The highest mean false rejection rate that passes, on those corpora in turn: a little over the
# worst of three seeds when it was published.
MOST_ERRORS = {
    "single": (40.5, 53.5, 3.7, 6.7),
    "adaboost": (40.0, 53.5, 2.0, 5.6),
    "adaboost_likelihood": (40.0, 53.5, 2.0, 5.8),
    "single_as_large": (42.5, 55.0, 0.8, 3.2),
    "minirocket": (34.0, 45.0, 1.5, 2.1),
    "default": (19.5, 30.5, 0.5, 2.0),
    "single_unsized": (36.0, 53.5, 0.8, 3.4),
    "default_unsized": (19.5, 30.5, 0.5, 2.0),
}


def left_right(n_states, n_mix):
    return adahmm.GaussianHMM(n_states, n_mix, topology="left-right")


def single(size, train):
    return adahmm.HMMClassifier(left_right(*size))


def adaboost(size, train, combiner="log-likelihood"):
    return adahmm.BoostedHMMClassifier(left_right(*size), algorithm="adaboost", combiner=combiner)


def adaboost_likelihood(size, train):
    return adaboost(size, train, "likelihood")


def default(size, train):
    return adahmm.BoostedHMMClassifier(left_right(*size))


def single_unsized(size, train):
    return adahmm.HMMClassifier()


def default_unsized(size, train):
    return adahmm.BoostedHMMClassifier()


def single_as_large(size, train):
    """One HMM per class, with as many Gaussians as the default's bank has for the mean class."""
    # With one group, the whole banks are trained only once.
    banks = default(size, train).fit(*train, groups=np.zeros(len(train[1]))).banks_
    n_mix = round(np.mean([sum(member.n_mix for member in bank) for bank in banks]))
    return single((size[0], n_mix), train).set_params(hmm__max_iter=30)


def minirocket(size, train):
    aeon = pytest.importorskip(
        "aeon.classification.convolution_based", reason="MiniRocket needs aeon"
    )
    # Its filters span nine frames.
    length = max(9, int(np.median([len(x) for x in train[0]])))
    # aeon's own leave-one-out ridge takes many minutes on the larger corpora.
    ridge = GridSearchCV(
        RidgeClassifier(class_weight="balanced"),
        {"alpha": [1e2, 1e3, 1e4]},
        scoring="balanced_accuracy",
    )
    return make_pipeline(
        FunctionTransformer(resample, kw_args={"length": length}),
        aeon.MiniRocketClassifier(estimator=ridge),
    )


def resample(X, length):
    """(sequences, features, length), by linear interpolation."""

    def stretch(x):
        times = np.linspace(0, len(x) - 1, length)
        before = np.minimum(times.astype(int), len(x) - 2)
        share = (times - before)[:, None]
        return ((1 - share) * x[before] + share * x[before + 1]).T

    return np.array([stretch(x) for x in X], np.float32)


def seeded(classifier, seed):
    """A copy with `seed` in every generator, the split for the ridge's strength included."""
    split = StratifiedShuffleSplit(1, test_size=0.33, random_state=seed)
    values = {"random_state": seed, "cv": split}
    leaves = {name: name.split("__")[-1] for name in classifier.get_params()}
    return clone(classifier).set_params(**{n: values[k] for n, k in leaves.items() if k in values})


def timed(call, *arguments, **keywords):
    """The result, and the (elapsed, processor) seconds that it took."""
    start = np.array([time.perf_counter(), time.process_time()])
    result = call(*arguments, **keywords)
    return result, np.array([time.perf_counter(), time.process_time()]) - start


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "method",
    [
        single,
        adaboost,
        adaboost_likelihood,
        single_as_large,
        minirocket,
        default,
        single_unsized,
        default_unsized,
    ],
)
@pytest.mark.parametrize("corpus", SIZES)
def test_false_rejection(benchmark, data, corpus, method):
    *train, folds = load_sequences(data, corpus, "train")
    X_test, y_test, _ = load_sequences(data, corpus, "test")
    groups = {} if method is minirocket else {"groups": folds}
    unseeded = method(SIZES[corpus], train)
    waiting = [seeded(unseeded, seed) for seed in SEEDS]
    errors, fit_times, predict_times = [], [], []

    def run():
        classifier = waiting.pop(0)
        fit_times.append(timed(classifier.fit, *train, **groups)[1])
        predicted, seconds = timed(classifier.predict, X_test)
        predict_times.append(seconds)
        errors.append(false_rejection_rate(y_test, predicted))

    benchmark.pedantic(run, rounds=len(SEEDS))
    while waiting:  # With timing disabled, the fixture runs one round only.
        run()
    fit, predict = np.median(fit_times, axis=0), np.median(predict_times, axis=0)
    benchmark.extra_info.update(errors=errors, fit=fit.tolist(), predict=predict.tolist())
    print(
        f"\n| {corpus} | {method.__name__} | {np.mean(errors):.2f}% "
        f"({min(errors):.2f} to {max(errors):.2f}) | fit {fit[0]:.1f} s ({fit[1]:.1f} CPU) "
        f"| predict {predict[0]:.2f} s ({predict[1]:.2f} CPU) |"
    )
    assert np.mean(errors) <= MOST_ERRORS[method.__name__][list(SIZES).index(corpus)]

"""Writes the files of the current format, from simulated data: `python -m saved.make` in tests/.

Every later release must open them, so do not rewrite them once the format has been released.
The files beside this one and in `format1/` were written by version 0.1.0. Format 3 changed only the
estimators of events, so `format3/` holds only those and the kinds that are new.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

import adahmm
from adahmm import BoostedHMMClassifier, EventRecognizer, GaussianHMM, HMMClassifier, emissions
from adahmm.events.file_recognizer import FileDetector, FileDiscoverer, FileRecognizer
from adahmm.events.segmenter import EventEstimator
from adahmm.storage.archive import FORMAT_VERSION
from adahmm.storage.kinds import declared
from saved import recognizers

FOLDER = Path(__file__).parent
METHODS = ("predict", "predict_proba", "score_sequences", "score_samples", "transform")


def simulate():
    """(6, 120, 2) recordings of three kinds of event, and (6, 120) labels."""
    rng = np.random.default_rng(0)
    codes = np.array([np.tile(rng.permutation(3), 2) for _ in range(6)]).repeat(20, axis=1)
    centres = np.array([[0, 0], [2.5, 0], [0, 2.5]])
    return centres[codes] + rng.normal(size=(*codes.shape, 2)), np.array(["a", "b", "c"])[codes]


def counts(X):
    return np.floor(np.exp(X / 2))


def with_symbols(X):
    return np.dstack([X, (X > 1.2) @ [[1], [2]]])


def as_words(X):
    return np.where(X[..., :1] > 1.2, "high", "low")


# By name: the arguments of an HMM, and what makes data for it from the simulated recordings.
COMPOSED = {
    "by-column": (
        {"emission": {(0, 1): emissions.Gaussian(), 2: emissions.Categorical()}},
        with_symbols,
    ),
    "words": ({"emission": emissions.Categorical()}, as_words),
    "poisson": ({"emission": emissions.Poisson()}, counts),
    "negative-binomial": ({"emission": emissions.NegativeBinomial()}, counts),
    "multinomial": ({"emission": emissions.Multinomial()}, counts),
    "gamma": ({"emission": emissions.Gamma()}, lambda X: X.clip(0)),
    "von-mises": ({"emission": emissions.VonMises()}, np.arctan),
    "student": ({"emission": emissions.StudentT()}, np.sinh),
    "lags": ({"emission": emissions.Gaussian(lags=1)}, np.array),
    "regressors": ({"emission": {0: emissions.Gaussian(regressors=[1])}}, np.array),
    "covariates": ({"emission": {0: emissions.Gaussian()}, "transitions_on": [1]}, np.array),
    "durations": ({"emission": emissions.Gaussian(), "durations": "gamma"}, np.array),
}


def recipes():
    """By name: an unfitted estimator, the arguments of its `fit`, and new data for it."""
    recordings, labels = simulate()
    X, new = recordings[:5], recordings[5].reshape(3, 40, 2)
    clips, names, new_clips = X.reshape(-1, 20, 2), labels[:5, ::20].ravel(), new.reshape(-1, 20, 2)
    small = GaussianHMM(2, max_iter=5)
    symbols, new_symbols = ((frames > 1.2) @ [[1], [2]] for frames in (X, new))
    found = {
        "mixture": (adahmm.GaussianMixture(3, covariance_type="full"), (X,), new),
        "categorical": (adahmm.CategoricalHMM(3), (symbols,), new_symbols),
        "quantizer": (adahmm.VectorQuantizer(4), (clips,), new_clips),
        "classifier": (HMMClassifier(small), (clips, names), new_clips),
    }
    for name, (options, change) in COMPOSED.items():
        found[f"hmm-{name}"] = adahmm.HMM(2, max_iter=10, **options), (change(X),), change(new)
    for name in ("poisson", "lags"):
        options, change = COMPOSED[name]
        recognizer = EventRecognizer(adahmm.HMM(2, max_iter=5, **options), method="supervised")
        found[f"recognizer-{name}"] = recognizer, (list(change(X)), list(labels[:5])), change(new)
    table = pd.DataFrame({"count": counts(X)[..., 0].ravel(), "kind": labels[:5].ravel()})
    family, rows = emissions.Poisson(regressors="kind"), table.assign(id=np.arange(600) // 20)
    analysed = adahmm.HMM(2, family, start_on="kind", tied="coefficients", id_column="id")
    found["hmm-analysed"] = analysed, (rows,), np.dstack([counts(new)[..., :1], new > 1.2])
    for kind in ("diag", "full", "spherical", "tied"):
        found[f"hmm-{kind}"] = GaussianHMM(3, 2, covariance_type=kind), (X,), new
    for algorithm in ("discriminative", "adaboost"):
        boosted = BoostedHMMClassifier(small, n_rounds=3, algorithm=algorithm)
        found[f"boosted-{algorithm}"] = boosted, (clips, names), new_clips
    for method in ("auto", "adapted", "supervised"):
        recognizer = EventRecognizer(small, method=method)
        found[f"recognizer-{method}"] = recognizer, (list(X), [*labels[:3], None, None]), new
    from_files = FileRecognizer(small, method="supervised")
    from_files.recipe_, from_files.label_style_ = {"frame_rate": 5.0}, {}
    found["recognizer-files"] = from_files, (list(X), list(labels[:5])), new
    on = np.dstack([labels[:5] != "a", labels[:5] == "b"]).astype(int)
    twice, sparse = [np.vstack(X), np.vstack(X) + 1], (labels[:5, :, None] == "b").astype(int)
    for name, estimator, arguments in [
        ("detector", adahmm.EventDetector(), (list(X), list(on))),
        ("detector-files", FileDetector(), (twice, [np.vstack(sparse)] * 2)),
        ("discoverer", adahmm.EventDiscoverer(), (list(X),)),
        ("discoverer-files", FileDiscoverer(2), (list(X),)),
    ]:
        if name.endswith("files"):
            estimator.recipe_, estimator.label_style_ = {"frame_rate": 5.0}, {}
        found[name] = estimator, arguments, new
    return found


def fit(name):
    """A fitted estimator, and new data for it."""
    estimator, arguments, new = recipes()[name]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return estimator.set_params(random_state=0, n_jobs=1).fit(*arguments), new


def answers(estimator, X):
    methods = [method for method in METHODS if hasattr(estimator, method)]
    return {method: np.asarray(getattr(estimator, method)(X)) for method in methods}


def write(folder):
    """Each new recipe's file and its answers, and the list of all stored names."""
    folder.mkdir(exist_ok=True)
    cases = [(name, fit, answers) for name in recipes()]
    cases += [(name, recognizers.fit, recognizers.answers) for name in recognizers.recipes()]
    for name, fit_one, answer in cases:
        estimator, new = fit_one(name)
        is_unchanged = any(FOLDER.rglob(f"{name}.adahmm")) and not isinstance(
            estimator, EventEstimator
        )
        if is_unchanged or (folder / f"{name}.adahmm").exists():
            continue
        estimator.save(folder / f"{name}.adahmm")
        np.savez_compressed(folder / f"{name}.npz", X=new, **answer(estimator, new))
    lines = [f'"{kind}": {json.dumps(sorted(names))}' for kind, names in sorted(declared().items())]
    (FOLDER / "names.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write(FOLDER / f"format{FORMAT_VERSION}")

"""How often a default `GaussianHMM` reaches the best known optimum of real series, and how fast.

    python bench/best_optimum.py --data FOLDER [--held-out | --development]

FOLDER is that of docs/corpora.md. The best known optimum is the highest likelihood, without a
collapsed variance, among hmmlearn's fits, tightly converged EM from random starts, ten default fits
at once, and the fits that are judged. A default fit that is collapsed counts as a miss. Speed is
the CPU time of one hmmlearn fit to its own tolerance over that of a default fit, on one thread.
"""

import argparse
import logging
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from arch.data import core_cpi, crude, default, frenchdata, nasdaq, sp500, vix, wti
from hmmlearn import hmm
from threadpoolctl import threadpool_limits

from accuracy.corpora import load_events
from adahmm import GaussianHMM

NATS = 2
STATES = (2, 3, 4)
SEEDS, PEER_SEEDS, RANDOM_STARTS = range(5), range(3), 30
LONGEST = 10_000
# Training recordings: the corpus, the recording's number, and its columns, or None for all.
DEVELOPMENT = [
    *((name, 0, None) for name in ("hapt", "ludb_ecg", "sleep_edf", "finch_song", "rat_social")),
    ("hapt", 1, 3),
    ("ludb_ecg", 1, 1),
    ("lund_gaze", 1, 2),
    ("sleep_edf", 1, 4),
    ("rat_social", 1, 2),
]
HELD_OUT = [
    *((name, 4, None) for name in ("hapt", "ludb_ecg", "sleep_edf", "finch_song", "rat_social")),
    ("billboard_chords", 4, None),
    ("hapt", 5, 1),
    ("ludb_ecg", 5, 2),
    ("lund_gaze", 5, 3),
    ("sleep_edf", 5, 2),
    ("rat_social", 5, 4),
    ("finch_song", 5, 8),
]


def returns(prices):
    return 100 * np.log(prices.dropna()).diff().dropna()


def recordings(data, choices):
    for name, number, width in choices:
        frames = load_events(data, name, "train")[0][number][:LONGEST, :width]
        yield f"{name} {number}, {frames.shape[1]} columns", frames


def development(data):
    """The series on which the search was designed."""
    factors, bonds = frenchdata.load(), default.load()
    yield "S&P 500", returns(sp500.load()["Adj Close"])
    yield "VIX", returns(vix.load()["vix"])
    yield "core prices", returns(core_cpi.load().iloc[:, 0])
    yield "Brent, monthly", returns(crude.load()["Brent"])
    yield "market", factors["Mkt-RF"]
    yield "three factors", factors[["Mkt-RF", "SMB", "HML"]]
    yield "bond spread", bonds["BAA"] - bonds["AAA"]
    yield "response times", pd.read_csv(data / "textbook" / "speed.csv")["rt"]
    yield from recordings(data, DEVELOPMENT)


def held_out(data):
    """Series that played no part in that."""
    yield "Nasdaq", returns(nasdaq.load()["Adj Close"])
    yield "Nasdaq's range", np.log(nasdaq.load().eval("High / Low"))
    yield "WTI, daily", returns(wti.load().iloc[:, 0])
    yield "WTI, monthly", returns(crude.load()["WTI"])
    yield "value factor", frenchdata.load()["HML"]
    yield "AAA yield", default.load()["AAA"].diff().dropna()
    yield from recordings(data, HELD_OUT)


def timed(model, X):
    started = time.process_time()
    model.fit(X)
    return model, time.process_time() - started


def judge(model, X):
    """The log-likelihood, or minus infinity for a variance that has collapsed."""
    is_ours = isinstance(model, GaussianHMM)
    variances = model.covariances_[:, 0] if is_ours else model.covars_.diagonal(axis1=1, axis2=2)
    return model.score(X) if (variances > 1e-5 * X.var(axis=0)).all() else -np.inf


def random_start(X, n_states, rng):
    stay = rng.uniform(0.3, 0.98)
    init = {
        "transmat": stay * np.eye(n_states) + (1 - stay) / n_states,
        "means": X[rng.integers(len(X), size=n_states), None],
        "covariances": X.var(axis=0) * np.exp(rng.normal(size=(n_states, 1, 1))),
    }
    return GaussianHMM(n_states, init=init, tol=1e-7, max_iter=1000).fit(X)


def measure(X, n_states):
    rng = np.random.default_rng(0)
    ours = [timed(GaussianHMM(n_states, random_state=seed), X) for seed in SEEDS]
    peer = [timed(hmm.GaussianHMM(n_states, n_iter=1000, random_state=s), X) for s in PEER_SEEDS]
    others = [random_start(X, n_states, rng) for _ in range(RANDOM_STARTS)]
    others.append(GaussianHMM(n_states, n_init=10, tol=1e-7, random_state=rng).fit(X))
    scores, peer_scores = (np.array([judge(m, X) for m, _ in fits]) for fits in (ours, peer))
    best = max(*scores, *peer_scores, *(judge(model, X) for model in others))
    seconds, peer_seconds = (np.mean([seconds for _, seconds in fits]) for fits in (ours, peer))
    return {
        "best": best,
        "worst gap": best - scores.min(),
        "reached": np.mean(scores > best - NATS),
        "hmmlearn reached": np.mean(peer_scores > best - NATS),
        "ms": 1e3 * seconds,
        "times hmmlearn": peer_seconds / seconds,
    }


def report(name, series):
    rows = {}
    for label, values in series:
        X = np.asarray(values, float).reshape(len(values), -1)
        rows |= {(label, len(X), n_states): measure(X, n_states) for n_states in STATES}
    table = pd.DataFrame(rows).T.rename_axis(["series", "frames", "states"])
    print(table.round(2).to_string())
    judged = table[np.isfinite(table["best"])]
    print(
        f"\n{name}: {judged['reached'].mean():.1%} of {len(judged) * len(SEEDS)} default fits are "
        f"within {NATS} nats (hmmlearn: {judged['hmmlearn reached'].mean():.1%}), at "
        f"{np.exp(np.log(judged['times hmmlearn']).mean()):.1f} times its speed (geometric mean). "
        f"Every method collapsed on {len(table) - len(judged)} rows, which are left out.\n"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--development", action="store_true", help="only the development series")
    parser.add_argument("--held-out", action="store_true", help="only the held-out series")
    arguments = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if not arguments.held_out:
            report("Development", development(arguments.data))
        if not arguments.development:
            report("Held out", held_out(arguments.data))


if __name__ == "__main__":
    main()

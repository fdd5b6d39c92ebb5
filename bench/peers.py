"""adahmm and its peers behind one interface, each in its fastest setting.

A contender converts the model and the data when it is made, so that no timed call pays for that.
"""

import copy
import functools
from dataclasses import replace

import numpy as np

import adahmm


class Contender:
    """`score`, `viterbi` and `fit` do their job. `em` returns a call that does.

    `fit` takes a number of iterations, or None to run until it converges.
    """

    name: str
    module: str
    modes = ("float32",)
    """Settings to choose the fastest of."""
    iteration_counts = (1, 3)
    """Two lengths of `fit`, whose slope is one EM step. None if the step can be called itself."""
    takes_ragged = True
    uses_blas = False

    def __init__(self, workload, mode):
        # A peer that needs a rectangular batch gets one, with as many frames.
        self.workload = workload if self.takes_ragged else replace(workload, ragged=False)
        self.mode = mode
        self.prepare(self.workload, **workload.parameters())

    @staticmethod
    def supports(workload):
        return True

    def call(self, job):
        """The job as a call without arguments."""
        return self.em(1) if job == "EM" else getattr(self, job.lower())

    def likelihood(self, fitted):
        """Nats a frame, by one judge for all: adahmm, in float64."""
        score = self.as_adahmm(fitted).score(self.workload.data())
        return score if self.workload.is_mixture else score / self.workload.frames


class Adahmm(Contender):
    name = module = "adahmm"
    iteration_counts = (1, 6)

    def prepare(self, workload, **_):
        self.model, self.X = workload.model(), workload.data(self.mode)

    def score(self):
        """The total log-likelihood."""
        return self.model.score(self.X) * (len(self.X) if self.workload.is_mixture else 1)

    def viterbi(self):
        return self.model.predict(self.X)

    def em(self, iterations):
        return functools.partial(self.workload.model(max_iter=iterations, tol=0).fit, self.X)

    def fit(self, iterations):
        limits = {"max_iter": iterations, "tol": 0} if iterations else {}
        return self.workload.untrained(random_state=0, **limits).fit(self.X)

    def fit_with_errors(self):
        fitted = self.fit(None)
        fitted.standard_errors(self.X)
        return fitted

    def as_adahmm(self, fitted):
        return fitted


class Hmmlearn(Contender):
    name = module = "hmmlearn"
    modes = ("scaling", "log")
    iteration_counts = (1, 2)
    uses_blas = True

    @staticmethod
    def supports(workload):
        return not workload.is_mixture and workload.family in ("", "poisson")

    def prepare(self, workload, **values):
        sequences = workload.data()
        self.X, self.lengths = np.concatenate(sequences), [len(part) for part in sequences]
        if workload.mix == 1 and "means" in values:
            values |= {name: values[name][:, 0] for name in ("means", "covariances")}
        self.model = self._untrained(init_params="")
        self.model.n_features = workload.symbols or workload.features
        for name, value in values.items():
            own = {"covariances": "covars", "rates": "lambdas"}.get(name, name)
            setattr(self.model, f"{own}_", value)
        if workload.mix > 1:
            # GMMHMM runs k-means even when told not to initialise, which would blur the slope.
            self.model._init = lambda *_: None

    def _untrained(self, **options):
        from hmmlearn import hmm

        shape = self.workload
        options = {"implementation": self.mode, "tol": -np.inf, "random_state": 0} | options
        if shape.family:
            return hmm.PoissonHMM(shape.states, **options)
        if shape.symbols:
            return hmm.CategoricalHMM(shape.states, n_features=shape.symbols, **options)
        if shape.mix == 1:
            return hmm.GaussianHMM(shape.states, shape.covariance, **options)
        return hmm.GMMHMM(shape.states, shape.mix, covariance_type=shape.covariance, **options)

    def score(self):
        return self.model.score(self.X, self.lengths)

    def viterbi(self):
        return self.model.predict(self.X, self.lengths)

    def em(self, iterations):
        def run():
            model = copy.deepcopy(self.model)
            model.n_iter = model.monitor_.n_iter = iterations
            assert model.fit(self.X, self.lengths).monitor_.iter == iterations

        return run

    def fit(self, iterations):
        # Its default of 10 iterations would stop it long before its default tolerance does.
        limits = {"n_iter": iterations} if iterations else {"n_iter": 1_000, "tol": 0.01}
        return self._untrained(**limits).fit(self.X, self.lengths)

    def as_adahmm(self, fitted):
        return adahmm.from_hmmlearn(fitted)


class ScikitLearn(Contender):
    name, module = "scikit-learn", "sklearn"
    modes = ("float32", "float64")
    iteration_counts = (1, 7)  # Its start costs as much as several iterations, and varies.
    uses_blas = True

    @staticmethod
    def supports(workload):
        return workload.is_mixture

    def prepare(self, workload, weights, means, covariances):
        self.X = workload.data(self.mode)
        full = workload.covariance == "full"
        precisions = np.linalg.inv(covariances) if full else 1 / covariances
        start = {"weights_init": weights, "means_init": means, "precisions_init": precisions}
        self.start = {name: value.astype(self.mode) for name, value in start.items()}

    def score(self):
        model = self._untrained()
        model.weights_, model.means_, precisions = self.start.values()
        root = np.linalg.cholesky if self.workload.covariance == "full" else np.sqrt
        model.precisions_cholesky_ = root(precisions)
        return model.score(self.X) * len(self.X)

    def em(self, iterations):
        return functools.partial(self.fit, iterations, **self.start)

    def fit(self, iterations, **start):
        return self._untrained(max_iter=iterations, **start).fit(self.X)

    def _untrained(self, **options):
        from sklearn.mixture import GaussianMixture

        options |= {"covariance_type": self.workload.covariance, "tol": 0, "random_state": 0}
        return GaussianMixture(self.workload.mix, **options)

    def as_adahmm(self, fitted):
        weights = fitted.weights_.astype(float)
        return adahmm.GaussianMixture.from_params(
            weights / weights.sum(), fitted.means_, fitted.covariances_
        )


class Statsmodels(Contender):
    name = module = "statsmodels"
    modes = ("float64",)

    @staticmethod
    def supports(workload):
        return workload.family == "regression" and workload.sequences == 1

    def prepare(self, workload, transmat, intercepts, coefficients, covariances, **_):
        from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

        (X,) = workload.data()
        self.model = MarkovRegression(
            X[:, 0], workload.states, exog=X[:, 1:], switching_variance=True
        )
        parts = transmat[:, :-1], intercepts, coefficients[:, 0], covariances
        self.parameters = np.concatenate([part.T.ravel() for part in parts])

    def score(self):
        return self.model.loglike(self.parameters)

    def fit(self, iterations):
        assert iterations is None
        return self.model.fit(cov_type="none")

    def fit_with_errors(self):
        fitted = self.model.fit()
        assert np.isfinite(fitted.bse).all()
        return fitted

    def likelihood(self, fitted):
        return fitted.llf / self.workload.frames


class Pomegranate(Contender):
    name = module = "pomegranate"
    takes_ragged = False

    @staticmethod
    def supports(workload):
        # It steps through time in Python, so one very long sequence would take minutes.
        return workload.is_mixture or (
            workload.length < 100_000 and workload.family != "regression"
        )

    def prepare(self, workload, **values):
        import torch
        from pomegranate.distributions import Categorical, IndependentComponents, Normal, Poisson
        from pomegranate.gmm import GeneralMixtureModel
        from pomegranate.hmm import DenseHMM

        def mixture(weights, means, covariances):
            parts = [
                Normal(mean, covariance, workload.covariance, check_data=False)
                for mean, covariance in zip(means, covariances, strict=True)
            ]
            if len(parts) == 1:
                return parts[0]
            return GeneralMixtureModel(parts, weights, check_data=False)

        self.X = torch.as_tensor(np.asarray(workload.data(self.mode)))
        if workload.family == "poisson":
            self.X = self.X.float()  # It can score integers, but not learn from them.
        self.no_gradients = torch.inference_mode
        values = {name: torch.tensor(value, dtype=torch.float32) for name, value in values.items()}
        if workload.is_mixture:
            self.model = mixture(**values)
            return
        starts, edges = values.pop("startprob"), values.pop("transmat")
        if workload.symbols:
            states = [Categorical(row[None], check_data=False) for row in values["emissionprob"]]
        elif workload.family == "poisson":
            states = [Poisson(rates, check_data=False) for rates in values["rates"]]
        elif workload.family:
            gaussians = map(
                mixture, *(values[f"x0_{name}"] for name in ("weights", "means", "covariances"))
            )
            counts = [Poisson(rates, check_data=False) for rates in values["x1_rates"]]
            states = [
                IndependentComponents(list(pair), check_data=False)
                for pair in zip(gaussians, counts, strict=True)
            ]
        else:
            states = [mixture(*state) for state in zip(*values.values(), strict=True)]
        self.model = DenseHMM(states, edges, starts, torch.ones(len(states)), check_data=False)

    def score(self):
        with self.no_gradients():
            return float(self.model.log_probability(self.X).double().sum())

    def viterbi(self):
        with self.no_gradients():
            return self.model.viterbi(self.X)

    def em(self, iterations):
        def run():
            with self.no_gradients():
                model = copy.deepcopy(self.model)
                model.max_iter, model.tol = iterations, -np.inf
                model.fit(self.X)

        return run

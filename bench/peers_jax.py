"""The peers that run on JAX. Their calls are compiled before they are timed."""

import functools

import numpy as np

from peers import Contender


def waited(executable, *arguments):
    """A call that returns only when the work is done, which JAX's own do not."""
    import jax

    return lambda: jax.block_until_ready(executable(*arguments))


def compiled(function, *arguments):
    """The data stays an argument, so that no work on it moves into the compilation."""
    import jax

    return waited(jax.jit(function).lower(*arguments).compile(), *arguments)


class Dynamax(Contender):
    name = module = "dynamax"
    iteration_counts = None
    takes_ragged = False

    @staticmethod
    def supports(workload):
        return not workload.is_mixture and workload.family != "columns"

    def prepare(self, workload, **values):
        import jax.numpy as jnp
        from dynamax import hidden_markov_model as hmm

        self.X, self.inputs = jnp.asarray(np.asarray(workload.data(self.mode))), None
        values = {name: jnp.asarray(value, self.mode) for name, value in values.items()}
        start = {"initial_probs": values["startprob"], "transition_matrix": values["transmat"]}
        if workload.symbols:
            self.model = hmm.CategoricalHMM(workload.states, 1, workload.symbols)
            start["emission_probs"] = values["emissionprob"][:, None]
        elif workload.family == "poisson":
            self.model, self.X = hmm.PoissonHMM(workload.states, workload.features), self.X * 1.0
            start["emission_rates"] = values["rates"]
        elif workload.family:
            self.model = hmm.LinearRegressionHMM(workload.states, workload.features - 1, 1)
            self.X, self.inputs = self.X[..., :1], self.X[..., 1:]
            start["emission_weights"], start["emission_biases"] = (
                values["coefficients"],
                values["intercepts"],
            )
            start["emission_covariances"] = values["covariances"][..., None]
        elif workload.covariance == "full":
            self.model = hmm.GaussianHMM(workload.states, workload.features)
            start["emission_means"] = values["means"][:, 0]
            start["emission_covariances"] = values["covariances"][:, 0]
        elif workload.mix == 1:
            self.model = hmm.DiagonalGaussianHMM(workload.states, workload.features)
            start["emission_means"] = values["means"][:, 0]
            start["emission_scale_diags"] = jnp.sqrt(values["covariances"][:, 0])
        else:
            sizes = workload.states, workload.mix, workload.features
            self.model = hmm.DiagonalGaussianMixtureHMM(*sizes)
            start["emission_weights"], start["emission_means"] = values["weights"], values["means"]
            start["emission_scale_diags"] = jnp.sqrt(values["covariances"])
        self.params, self.properties = self.model.initialize(**start)

    def _batched(self, method):
        import jax

        return compiled(jax.vmap(method, (None, 0, 0)), self.params, self.X, self.inputs)

    @functools.cached_property
    def score(self):
        scores = self._batched(self.model.marginal_log_prob)
        return lambda: np.asarray(scores(), float).sum()

    @functools.cached_property
    def viterbi(self):
        return self._batched(self.model.most_likely_states)

    def em(self, iterations):
        """One step of `fit_em`, which would itself compile again at every call."""
        import jax

        assert iterations == 1
        model, properties = self.model, self.properties

        def step(params, X, inputs, state):
            statistics, scores = jax.vmap(functools.partial(model.e_step, params))(X, inputs)
            return model.m_step(params, properties, statistics, state), scores

        state = model.initialize_m_step_state(self.params, properties)
        return compiled(step, self.params, self.X, self.inputs, state)


class Gmmx(Contender):
    name = module = "gmmx"

    @staticmethod
    def supports(workload):
        return workload.is_mixture

    def prepare(self, workload, **values):
        import jax.numpy as jnp
        from gmmx import GaussianMixtureModelJax

        self.X = jnp.asarray(workload.data(self.mode))
        values = {name: jnp.asarray(value, self.mode) for name, value in values.items()}
        self.model = GaussianMixtureModelJax.from_squeezed(
            **values, covariance_type=workload.covariance
        )

    def score(self):
        return float(self.model.score(self.X)) * len(self.X)

    def em(self, iterations):
        from gmmx import EMFitter

        fitter = EMFitter(max_iter=iterations, tol=0)
        fit = compiled(fitter.fit, self.X, self.model)

        def run():
            assert fit().n_iter == iterations

        return run

"""Turns sequences of features into sequences of symbols, for `CategoricalHMM`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted

from adahmm._data.inputs import read_finite, remember_features, require_same_features
from adahmm._data.scaling import Standardiser
from adahmm._data.spread import even_positions
from adahmm._support.blas import serial_blas
from adahmm._support.checks import check_integer
from adahmm._support.estimator import Estimator, atomic_fit
from adahmm._support.progress import Progress
from adahmm._support.types import Floats, Integers
from adahmm.banks.discriminative.windows import BLOCK_VALUES
from adahmm.banks.members import FURTHEST
from adahmm.models import kmeans
from adahmm.storage import stored

FRAMES_PER_SYMBOL = 1000  # More than this no longer moves the codebook.


@stored("VectorQuantizer", "standardise_", "standard_codebook_")
class VectorQuantizer(Estimator):
    """Replaces each frame by the number of its nearest codeword, found by k-means.

    Distances are in units of each feature's spread, and leave out the features that are NaN.

    Args:
        n_symbols: The size of the codebook. Data with fewer distinct frames gets a smaller one.

    Attributes:
        codebook_: (symbols, features) in the data's units, the most used first.
    """

    def __init__(
        self,
        n_symbols: int = 64,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_symbols = n_symbols
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])  # Symbols are integers.
        return tags

    @property
    def codebook_(self) -> Floats:
        return self.standard_codebook_ * self.standardise_.scale + self.standardise_.centre

    @atomic_fit
    def fit(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> Self:
        """Learn the codebook. `y` is ignored."""
        size = check_integer("n_symbols", self.n_symbols)
        sequences = read_finite(X, lengths)
        remember_features(self, sequences)
        self.standardise_ = Standardiser.of(sequences, FURTHEST)
        frames = self.standardise_(sequences.concatenate())
        sample = frames[even_positions(len(frames), FRAMES_PER_SYMBOL * size)]
        centres, _ = kmeans(
            np.nan_to_num(sample),
            min(size, len(sample)),
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        # Every symbol must occur in training, or a model that counts its alphabet would lack it.
        uses = np.bincount(self._nearest(frames, centres))
        self.standard_codebook_ = centres[
            np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
        ]
        return self

    def transform(self, X: Any, *, lengths: ArrayLike | None = None) -> Any:
        """(frames, 1) symbols for each sequence. A frame that is all NaN gets the commonest, 0."""
        check_is_fitted(self)
        sequences = read_finite(X, lengths)
        require_same_features(self, sequences)
        symbols = self._nearest(self.standardise_(sequences.concatenate()), self.standard_codebook_)
        return sequences.like_input(symbols[:, None])

    def fit_transform(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> Any:
        return self.fit(X, lengths=lengths).transform(X, lengths=lengths)

    def _nearest(self, frames: Floats, centres: Floats) -> Integers:
        size = max(1, BLOCK_VALUES // max(centres.shape))
        symbols = np.empty(len(frames), np.intp)
        with Progress(self.verbose, len(frames), type(self).__name__) as bar:
            for start in range(0, len(frames), size):
                block = frames[start : start + size]
                with serial_blas():
                    distances = (
                        ~np.isnan(block) @ centres.T**2 - 2 * np.nan_to_num(block) @ centres.T
                    )
                symbols[start : start + size] = distances.argmin(axis=1)
                bar.update(len(block))
        return symbols

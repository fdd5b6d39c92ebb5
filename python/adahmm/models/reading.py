"""How an HMM finds its columns in a table, and gives its samples the same form."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adahmm._data.corpus import as_corpus
from adahmm._data.sequences import Corpus
from adahmm._data.tables import TableReader, survey
from adahmm.emissions.base import Emission
from adahmm.emissions.layout import Layout, Places
from adahmm.models.queries import QueriedModel


class ReadingModel(QueriedModel):
    reader_: TableReader | None = None
    """What turns tables into numbers, if they have labels or columns that are taken by name."""

    def _new_family(self) -> Emission:
        """The family that the present arguments ask for."""
        raise NotImplementedError

    @property
    def categories_(self) -> Any:
        if self.reader_ is None or not self.reader_.categories:
            raise AttributeError("categories_ exists once a model is fitted to a column of labels")
        names, categories = self._layout().names, self.reader_.categories
        if len(categories) == 1:
            return next(iter(categories.values()))
        return {names[at] if names else at: labels for at, labels in categories.items()}

    def _layout(self) -> Layout:
        names = getattr(self, "feature_names_in_", None)
        categories = self.reader_.categories if self.reader_ else {}
        return Layout(None if names is None else tuple(names), self.n_features_in_, categories)

    def _routes_columns(self) -> bool:
        """Whether the chain is known to take some of the columns."""
        return bool(self._covariates()) and hasattr(self, "n_features_in_")

    def _place(self, layout: Layout) -> Emission:
        family = self._new_family()
        if not family.shared_floors_:
            taken = layout.find(self._covariates())
            family.place(layout, tuple(at for at in range(layout.width) if at not in taken))
        return family

    def _new_reader(self, X: Any) -> TableReader | None:
        family = self._new_family()
        if family.shared_floors_:
            return family.reader_
        named = family.named_columns and (*family.named_columns, *self._covariates())
        wanted = [column for column in named or () if isinstance(column, str)]
        selects = bool(named) and len(wanted) == len(named or ())
        if not (selects or family.reads_labels):
            return None
        found = survey(X, wanted if selects else None, family.reads_labels)
        return found and self._reader_for(Layout(*found), found.names if selects else None)

    def _reader_for(self, found: Layout, kept: tuple[str, ...] | None) -> TableReader | None:
        categories = {}
        for at, declared in self._place(found).labelled().items():
            if (labels := found.categories.get(at) if declared is None else declared) is not None:
                categories[at] = labels
        return TableReader(kept, categories) if kept or categories else None

    def _as_corpus(self, X: Any, lengths: ArrayLike | None) -> Corpus:
        if self.reader_ is not None:
            X = self.reader_(X)
        return super()._as_corpus(X, lengths)

    def _read_new(self, X: Any, lengths: ArrayLike | None) -> Corpus:
        X = list(X) if isinstance(X, Iterator) else X
        self.__dict__.pop("reader_", None)
        if reader := self._new_reader(X):
            self.reader_ = reader
        return super()._read_new(X, lengths)

    def read(self, X: Any, lengths: ArrayLike | None = None) -> Corpus:
        """`X` as the model sees it, with labels as numbers. Every method takes that as it is.

        The model must be fitted, or come from `shared`.
        """
        if self.__sklearn_is_fitted__():
            return self._read(X, lengths)[1]
        X = list(X) if isinstance(X, Iterator) else X
        reader = self._new_reader(X)
        return as_corpus(reader(X) if reader else X, lengths, integers=self._reads_integers)

    def _draw(self, states: np.ndarray, rng: np.random.Generator, covariates: Any = None) -> Any:
        family, p = self._bound()
        is_whole = family.places_ in (None, tuple(range(getattr(self, "n_features_in_", 0))))
        if is_whole and family.named_columns is None:
            frames = family.draw(p, states, rng, None)
        else:
            frames = self._covariate_frames(covariates, len(states))
            frames[:, family.places_] = family.draw(p, states, rng, frames)
        return frames if self.reader_ is None else self.reader_.restore(frames)

    def _covariate_frames(self, covariates: Any, n: int) -> np.ndarray:
        """(n, features) NaN, but for the columns that the model depends on and does not emit."""
        family, layout = self._family, self._layout()
        needed = set(layout.find((*family.inputs, *self._covariates()))) - set(family.places_ or ())
        frames = np.full((n, layout.width), np.nan)
        if needed:
            frames[:, sorted(needed)] = self._read_covariates(covariates, tuple(sorted(needed)), n)
        return frames

    def _read_covariates(self, covariates: Any, places: Places, n: int | None) -> np.ndarray:
        """(rows, places), from a table with those columns, or with all the model's."""
        layout = self._layout()
        names = layout.names and tuple(layout.names[at] for at in places)
        rows = f"a row for each of the {n} frames, with " if n else ""
        expected = f"{rows}the columns {list(names or places)}"
        if covariates is None:
            raise ValueError(f"this model needs covariates=: {expected}")
        corpus = as_corpus(TableReader(names, {})(covariates))
        if n not in (None, corpus.n_frames) or corpus.n_features not in (len(places), layout.width):
            raise ValueError(
                f"covariates must have {expected}, not {corpus.n_frames} x {corpus.n_features}"
            )
        values = corpus.frames_at(np.arange(corpus.n_frames))
        return values if corpus.n_features == len(places) else values[:, places]

"""How an HMM finds its columns in a table.

`covariates` are the columns that the chain reads, and that the emission leaves alone.
"""

from typing import Any

import numpy as np

from adahmm._data.corpus import as_corpus
from adahmm._data.tables import TableReader, survey
from adahmm.emissions.base import Emission, Parameters
from adahmm.emissions.layout import Column, Layout, Places
from adahmm.models.model import Model


def place(family: Emission, covariates: tuple[Column, ...], layout: Layout) -> Emission:
    """The `family`, once it has found its columns. A shared one has them already."""
    if not family.shared_floors_:
        taken = layout.find(covariates)
        family.place(layout, tuple(at for at in range(layout.width) if at not in taken))
    return family


def learn_reader(family: Emission, covariates: tuple[Column, ...], X: Any) -> TableReader | None:
    """What turns tables like `X` into numbers, if they have labels or columns taken by name."""
    if family.shared_floors_:
        return family.reader_
    reads = family.reads
    named = (*reads.named, *covariates) if reads.named else ()
    wanted = [column for column in named if isinstance(column, str)]
    selects = 0 < len(wanted) == len(named)
    if not (selects or reads.categories):
        return None
    if (found := survey(X, wanted if selects else None, bool(reads.categories))) is None:
        return None
    layout = Layout(*found)
    return reader_for(place(family, covariates, layout), layout, found.names if selects else None)


def reader_for(
    placed: Emission, layout: Layout, kept: tuple[str, ...] | None
) -> TableReader | None:
    """It keeps the columns `kept`, or all, and numbers the labels that were declared or found."""
    categories = {}
    for at, declared in placed.reads.categories.items():
        if (labels := layout.categories.get(at) if declared is None else declared) is not None:
            categories[at] = labels
    return TableReader(kept, categories) if kept or categories else None


def implied_layout(family: Emission, covariates: tuple[Column, ...], p: Parameters) -> Layout:
    """The columns of a model that has seen no data."""
    named, inputs = family.reads.named, family.reads.inputs
    columns = tuple(dict.fromkeys((*(named or inputs), *covariates)))
    positions = [column for column in columns if isinstance(column, int)]
    if named and not positions:
        return Layout(tuple(map(str, columns)), len(columns))
    if len(positions) < len(columns):
        raise ValueError(
            "from_params needs a name for every column or for none: give emission as a dict"
        )
    return Layout(None, max(positions) + 1 if named else family.width_of(p) + len(columns))


def covariate_frames(model: Model, layout: Layout, given: Any, n: int | None) -> np.ndarray:
    """(n, features) NaN, but for the columns that the model depends on and does not emit.

    With no `n`, there is a row for each that is `given`, which must have emitted inputs too.
    """
    inputs = layout.find((*model.emission.reads.inputs, *model.covariates))
    needed = tuple(sorted(set(inputs) - set(model.emission.places_ or () if n else ())))
    values = read_covariates(given, layout, needed, n) if needed else np.empty((n or 0, 0))
    frames = np.full((len(values), layout.width), np.nan)
    frames[:, needed] = values
    return frames


def read_covariates(given: Any, layout: Layout, places: Places, n: int | None) -> np.ndarray:
    """(rows, places), from a table with those columns, or with all the model's."""
    names = layout.names and tuple(layout.names[at] for at in places)
    rows = f"a row for each of the {n} frames, with " if n else ""
    expected = f"{rows}the columns {list(names or places)}"
    if given is None:
        raise ValueError(f"this model needs covariates=: {expected}")
    corpus = as_corpus(TableReader(names, {})(given))
    if n not in (None, corpus.n_frames) or corpus.n_features not in (len(places), layout.width):
        raise ValueError(
            f"covariates must have {expected}, not {corpus.n_frames} x {corpus.n_features}"
        )
    values = corpus.frames_at(np.arange(corpus.n_frames))
    return values if corpus.n_features == len(places) else values[:, places]

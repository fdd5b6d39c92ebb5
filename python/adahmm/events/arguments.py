"""Checks of the recogniser's arguments."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from adahmm._support.checks import check_choice, check_integer, check_number
from adahmm._support.resources import kernel_threads
from adahmm.events.decoding.rules import Grammar
from adahmm.models import HMM, GaussianHMM
from adahmm.models.constraints import refuse_arguments
from adahmm.models.templates import adaptable

METHODS = ("auto", "adapted", "supervised", "hybrid")


def check_arguments(arguments: Mapping[str, Any]) -> None:
    """Refuse what can be seen to be wrong without the data."""
    given = {name: value for name, value in arguments.items() if value is not None}
    method = check_choice("method", arguments["method"], METHODS)
    kernel_threads(arguments["n_jobs"])
    hmm = given["hmm"] if "hmm" in given else GaussianHMM()
    _check_hmm(hmm, given)
    check_number("alpha", given.get("alpha", 0), 0, 1)
    check_number("penalty", given.get("penalty", 0))
    if not isinstance(background := given.get("background", 0), int | str | np.integer):
        raise ValueError(f"background must be an integer or a string, not {background!r}")
    if "classifier" in given and not all(
        hasattr(given["classifier"], m) for m in ("fit", "predict")
    ):
        raise ValueError(
            f"classifier must be a scikit-learn classifier, not {given['classifier']!r}"
        )
    for name in ("use_order", "use_position"):
        if not isinstance(given.get(name, True), bool | np.bool_):
            raise ValueError(f"{name} must be True, False or None, not {given[name]!r}")
    for name in ("classifier", "use_order", "use_position"):
        if method != "auto" and given.get(name, False) is not False:
            raise ValueError(f'{name}={given[name]!r} needs method="auto", not {method!r}')


def _check_hmm(hmm: Any, given: Mapping[str, Any]) -> None:
    if not isinstance(hmm, HMM):
        raise ValueError(f"hmm must be a GaussianHMM, any other adahmm.HMM or None, not {hmm!r}")
    if hmm.transitions_on is not None or hmm.durations is not None:
        raise ValueError("hmm must have no transitions_on or durations: events are joined chains")
    refuse_arguments(hmm, "for events")
    check_integer("n_states", hmm.n_states)
    update = given.get("update", ())
    if isinstance(update, str) or not np.iterable(update):
        raise ValueError(f"update must be a collection of names, not {update!r}")
    adaptable(hmm, list(update))
    if isinstance(hmm, GaussianHMM):
        if hmm.variance_floor is not None and np.ndim(hmm.variance_floor) == 0:
            check_number("variance_floor", hmm.variance_floor)
        return
    if any(mix > 1 for _, mix in read_sizes(given.get("sizes")) or ()):
        raise ValueError(f"sizes must be (states, 1) pairs for {hmm!r}, not {given['sizes']!r}")
    for name in ("classifier", "use_order", "use_position"):
        if given.get(name, False) is not False:
            raise ValueError(f"{name}={given[name]!r} needs a GaussianHMM or None as hmm")


def paper_methods(method: str, hmm: HMM | None) -> list[str]:
    """Which of the paper's methods to try. "auto" needs them only for other than Gaussians."""
    if method == "auto" and (hmm is None or isinstance(hmm, GaussianHMM)):
        return []
    return [method] if method in ("adapted", "supervised") else ["adapted", "supervised"]


def read_sizes(sizes: Any) -> list[tuple[int, int]] | None:
    if sizes is None:
        return None
    table = np.array(list(sizes) if np.iterable(sizes) else sizes, dtype=object)
    if table.ndim != 2 or table.shape[1] != 2:
        raise ValueError(f"sizes must be a list of (states, Gaussians) pairs, not {sizes!r}")
    return [(check_integer("sizes", states), check_integer("sizes", mix)) for states, mix in table]


def read_grammar(
    min_duration: Any, successions: Any, classes: list[Hashable], background: int | None
) -> Grammar:
    """The user's rules. Unless a pair names the background, it may come anywhere."""
    size = len(classes)
    shortest = np.ones(size, np.intp)
    if isinstance(min_duration, Mapping):
        for label, frames in min_duration.items():
            shortest[class_number(label, classes, "min_duration")] = check_integer(
                "min_duration", frames
            )
    elif min_duration is not None:
        shortest[np.arange(size) != background] = check_integer("min_duration", min_duration)

    allowed = np.full((size, size), float(successions is None))
    if successions is not None:
        if isinstance(successions, str | Mapping) or not np.iterable(successions):
            raise ValueError(f"successions must be a list of (earlier, later), not {successions!r}")
        for pair in successions:
            if isinstance(pair, str) or np.shape(pair) != (2,):
                raise ValueError(f"successions must hold (earlier, later) pairs, not {pair!r}")
            allowed[tuple(class_number(label, classes, "successions") for label in pair)] = 1
        if background is not None and not (
            allowed[background].any() or allowed[:, background].any()
        ):
            allowed[background] = allowed[:, background] = 1
    return Grammar(np.ones(size), allowed, np.ones(size), shortest)


def class_number(label: Any, classes: list[Hashable], name: str) -> int:
    if not isinstance(label, Hashable) or label not in classes:
        raise ValueError(
            f"{name} has the label {label!r}, which is not one of the classes {classes}"
        )
    return classes.index(label)

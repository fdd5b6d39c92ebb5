"""Every estimator names what is wrong with a table or a label, and does so briefly."""

import numpy as np
import pandas as pd
import pytest

from adahmm import Event, EventRecognizer, GaussianHMM, HMMClassifier, VectorQuantizer
from adahmm._data.categories import in_order
from adahmm.metrics import frame_accuracy

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"])
FITS = {
    "model": lambda table: GaussianHMM(2).fit(table),
    "quantizer": lambda table: VectorQuantizer(2).fit(table),
    "classifier": lambda table: HMMClassifier(GaussianHMM(1)).fit([table, table], [0, 1]),
    "recogniser": lambda table: EventRecognizer().fit(table, np.arange(40) // 20),
}


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1.5"] * 7 + ["left"] * 33, "'left' in row 7"),
        (pd.Categorical(["left"] * 40), "'left' in row 0"),
        (pd.date_range("2020-01-01", periods=40), "a time is no feature"),
        (pd.to_timedelta(range(40), unit="s"), "a time is no feature"),
    ],
)
def test_a_column_of_text_or_times_is_named(fit, column, message):
    with pytest.raises(ValueError, match=f"column 'extra' has .*{message}"):
        FITS[fit](TABLE.assign(extra=column))


def test_only_the_columns_that_differ_are_named():
    def table(scorer):
        columns = pd.MultiIndex.from_product([[scorer], map(str, range(50)), ["x", "y"]])
        return pd.DataFrame(np.random.default_rng(0).normal(size=(9, 100)), columns=columns)

    known = table("monday")
    model = GaussianHMM(1).fit(known)
    for changed, message in [
        (table("friday"), "'friday'.* and 96 more in place of .*'monday'"),
        (known.iloc[:, 1:], r"lacks the columns .*'0', 'x'\)\"\]$"),
        (known.join(table("friday")), "'friday'.*not expected"),
        (known.iloc[:, ::-1], "another order: column 0 is .*'49', 'y'"),
    ]:
        with pytest.raises(ValueError, match=message) as error:
            model.score(changed)
        assert len(str(error.value)) < 300


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["A", ""], "blank label ''"),
        (["A", "A "], "'A' and 'A '"),
        (["a b", "a\u00a0b"], r"'a b' and 'a\\xa0b'"),
        (["e\u0301", "\u00e9"], "look the same"),
    ],
)
def test_blank_and_lookalike_labels_are_refused(labels, message):
    frames = np.repeat(labels, 20)
    events = [Event(0, 20, labels[0]), Event(20, 40, labels[1])]
    for call in (
        lambda: HMMClassifier(GaussianHMM(1)).fit([TABLE, TABLE], labels),
        lambda: EventRecognizer().fit(TABLE, frames),
        lambda: EventRecognizer().fit(TABLE, events),
        lambda: EventRecognizer(background=labels[1]).fit(TABLE, events[:1]),
        lambda: frame_accuracy(frames, frames),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_labels_of_mixed_types_keep_their_own_order():
    assert in_order(["b", 10, "a", 2]) == [2, 10, "a", "b"]

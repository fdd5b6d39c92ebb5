import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

from adahmm import HMM, Event, GaussianHMM, metrics, plot
from adahmm.emissions import Poisson
from adahmm.events import LearningCurve

pytest.importorskip("matplotlib").use("Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pytest.importorskip("matplotlib.pyplot").close("all")


def test_timeline_draws_events_in_seconds_with_their_confidence():
    predicted = [Event(0, 10, "a", 0.9), Event(10, 30, "b", 0.4)]
    figure = plot.timeline(predicted=predicted, truth=["a"] * 15 + ["c"] * 15, frame_rate=5)
    events, confidence = figure.axes
    boxes = [path.get_extents() for bars in events.collections for path in bars.get_paths()]
    assert sorted((box.x0, box.x1) for box in boxes) == [(0, 2), (0, 3), (2, 6), (3, 6)]
    assert confidence.patches[0].get_data().values.tolist() == [0.9, 0.4]
    assert [text.get_text() for text in figure.legends[0].texts] == list("abc")


def test_learning_curves_are_in_percent():
    curve = LearningCurve(np.array([10, 20]), np.array([0.5, 0.25]), np.ones(2))
    (axes,) = plot.learning_curves({"title": {"method": curve}}).axes
    assert axes.lines[0].get_xydata().tolist() == [[10, 50], [20, 25]]


def test_a_brief_event_and_an_odd_name_can_be_seen():
    events = [Event(0, 9000, "_rest"), Event(9000, 9003, "$cough^$"), Event(9003, 18000, "_rest")]
    figure = plot.timeline(events)
    figure.canvas.draw()
    x, y = figure.axes[0].transData.transform((9001.5, 0)).astype(int)
    red, _, blue, _ = np.asarray(figure.canvas.buffer_rgba())[-y, x - 2 : x + 3].astype(int).T
    assert np.any(blue > red + 50)  # the first name's colour, on the second's orange
    assert [text.get_text() for text in figure.legends[0].texts] == ["$cough^$", "_rest"]


def test_a_zoom_shows_its_own_frames_of_the_spectrogram():
    bands = np.zeros((100_000, 20))
    bands[50_010:50_020, 15] = 1
    bands[50_030:50_040, 2] = np.nan
    figure = plot.timeline([Event(0, 9, "a")], spectrogram=bands, frame_rate=10, zoom=(5000, 5004))
    (image,) = figure.axes[-1].images
    assert figure.axes[0].get_xlim() == tuple(image.get_extent()[:2]) == (5000, 5004)
    np.testing.assert_array_equal(image.get_array().filled(np.nan), bands[50_000:50_040].T)
    with pytest.raises(ValueError, match="zoom must be"):
        plot.timeline([Event(0, 9, "a")], zoom=(20, 30))


def test_one_frame_of_a_long_signal_stays_in_its_line():
    signal = np.zeros(1_000_000)
    signal[654_321] = 1
    (line,) = plot.timeline([], signal=signal).axes[-1].lines
    times, heights = line.get_data()
    assert len(times) < 10_000
    assert times[heights.argmin()] == pytest.approx(654_321, abs=200)


def test_an_ethogram_has_a_row_a_recording_and_a_quiet_background():
    events = {"$one": list("aabb"), "two": [Event(1, 3, "b")]}
    figure = plot.ethogram(events, background="a")
    (ax,) = figure.axes
    assert [tick.get_text() for tick in ax.get_yticklabels()] == list(events)
    assert [text.get_text() for text in figure.legends[0].texts] == ["b", "a"]
    bouts, _, rest, _ = ax.collections
    boxes = [path.get_extents() for path in bouts.get_paths()]
    assert [(box.x0, box.x1, round(box.y0)) for box in boxes] == [(2, 4, 0), (1, 3, 1)]
    assert rest.get_facecolor().min() > 0.9


def test_confusions_are_in_percent_of_each_true_class():
    (ax,) = plot.confusions(metrics.confusions(list("aaaab"), list("aaacb"))).axes
    assert ax.images[0].get_array().tolist() == [[75, 0, 25], [0, 100, 0], [0, 0, 0]]


def test_reliability_draws_the_bins_that_are_used():
    curve = metrics.Reliability.of(np.array([0.25, 0.95, 0.95]), np.array([False, True, False]))
    assert plot.reliability(curve).axes[0].lines[1].get_xydata().tolist() == [
        [0.25, 0],
        [0.95, 0.5],
    ]


def test_states_colour_their_stays_on_the_index_of_the_series(rng):
    X = pd.Series(rng.normal(np.repeat([0, 9, 0], 10)), index=np.arange(30) * 2.0, name="level")
    model = GaussianHMM(2, random_state=0).fit(X)
    series, chances = plot.states(model, X).axes
    stays = [[tuple(p.get_extents().intervalx) for p in c.get_paths()] for c in series.collections]
    assert stays == [[(-1, 19), (39, 59)], [(19, 39)]]
    assert series.lines[0].get_ydata().tolist() == X.tolist()
    assert (series.get_ylabel(), chances.get_xlim()) == ("level", (-1, 59))
    X.index = pd.period_range("1970-01-11", periods=30, freq="D")
    assert plot.states(model, X).axes[0].get_xlim() == (9.5, 39.5)
    assert plot.states(model, X.to_numpy()[:1]).axes[0].get_xlim() == (-0.5, 0.5)


def test_the_checks_of_an_hmm_draw_what_the_model_gives(rng):
    z = rng.normal(size=600)
    is_high = rng.random(600) < 1 / (1 + np.exp(-2 * z))
    table = pd.DataFrame({"n": rng.poisson(np.where(is_high, 9, 1)), "z": z, "site": [*"ab"] * 300})
    model = HMM(2, Poisson(), transitions_on=["z", "site"], random_state=0).fit(table)

    in_order, _, _ = plot.residuals(model, table).axes
    np.testing.assert_array_equal(in_order.lines[0].get_ydata(), model.residuals(table)[:, 0])

    *_, total = plot.densities(model, table).axes[0].lines
    counts, shares = total.get_xdata(), model.predict_proba(table).mean(axis=0)
    expected = poisson.pmf(counts[:, None], model.rates_[:, 0]) @ shares
    np.testing.assert_allclose(total.get_ydata(), expected, atol=1e-9)

    (ax,) = plot.curves(model, table, "z", quantities="to state 1", at={"site": "b"}).axes
    rows = pd.DataFrame({"z": ax.lines[0].get_xdata(), "site": "b"})
    np.testing.assert_allclose(ax.lines[0].get_ydata(), model.transition_matrices(rows)[:, 0, 1])
    ticks = plot.curves(model, table, "site").axes[0].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["a", "b"]
    with pytest.raises(ValueError, match="that change with 'n'"):
        plot.curves(model, table, "n")

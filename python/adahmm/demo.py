"""`python -m adahmm.demo`: segment simulated meetings, from one or two labelled events a kind."""

import time
from statistics import mode

from adahmm._data.event import Event
from adahmm.datasets import MEETING_FRAME_RATE, make_meetings
from adahmm.events import EventRecognizer, keep_labels
from adahmm.metrics import action_errors, frame_accuracy

_N_DRAWS = 5


def main() -> None:
    X, y = make_meetings(random_state=0)
    train, valid, test = slice(0, 27), slice(27, 30), slice(30, 59)
    print("Simulated meetings: 27 for training, 3 for validation, 29 for testing.")
    print(f"Figures are over {_N_DRAWS} draws of the labels.")
    truths = y[test] * _N_DRAWS
    for n_events in (1, 2):
        # With so few labels, one draw of them can move an error rate by several points.
        draws = [keep_labels(y[train], events=n_events, random_state=n) for n in range(_N_DRAWS)]
        n_labelled = sum(e.stop - e.start for labels in draws for own in labels for e in own)
        print(
            f"\nLabelled: {n_events} of each kind of event, about {n_labelled // _N_DRAWS:,} of "
            f"{sum(map(len, X[train])):,} frames"
        )
        print("method      action errors  substituted  deleted  inserted  frames right  fit")
        for method in ("supervised", "adapted", "auto"):
            predicted, seconds = [], 0.0
            for labels in draws:
                started = time.perf_counter()
                recognizer = EventRecognizer(method=method, random_state=0)
                recognizer.fit(X[train], labels, validation=(X[valid], y[valid]))
                seconds += (time.perf_counter() - started) / _N_DRAWS
                predicted += recognizer.predict(X[test])
            errors = action_errors(truths, predicted)
            print(
                f"{method:12}{errors.rate:13.1%}{errors.substitutions:13}{errors.deletions:9}"
                f"{errors.insertions:10}{frame_accuracy(truths, predicted):14.1%}{seconds:5.1f} s"
            )

    print("\nThe first test meeting, by auto:")
    print("   time        event          confidence  mostly, in truth")
    for event in recognizer.segment(X[test][0]):
        truth = y[test][0][event.start : event.stop].tolist()
        print(f"{_times(event)}  {event.label:15}{event.confidence:10.2f}  {mode(truth)}")


def _times(event: Event) -> str:
    seconds = (round(frame / MEETING_FRAME_RATE) for frame in (event.start, event.stop))
    return " - ".join(f"{second // 60:2}:{second % 60:02}" for second in seconds)


if __name__ == "__main__":
    main()

"""Unlabelled recordings in a list or on Dask workers."""

import numpy as np
import pytest

from adahmm import EventRecognizer, GaussianHMM
from events.toy import FEW, X_TEST, Y_TEST, X, fit, recordings

bag = pytest.importorskip("dask.bag")
distributed = pytest.importorskip("distributed")

POOL = recordings(6, seed=7)[0]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def test_a_list_is_the_same_as_recordings_without_labels():
    pooled = EventRecognizer(random_state=0).fit(X, FEW, unlabelled=POOL)
    joined = fit("auto", X + POOL, FEW + [None] * len(POOL))
    np.testing.assert_array_equal(pooled.predict_proba(X[0]), joined.predict_proba(X[0]))


def test_a_bag_trains_the_same_general_model(client):
    def adapted(pool):
        recognizer = EventRecognizer(GaussianHMM(2, 2), method="adapted", random_state=0)
        return recognizer.fit(X, FEW, unlabelled=pool).model_.scorer.models[0].hmms[0]

    remote, local = adapted(bag.from_sequence(POOL, npartitions=2)), adapted(POOL)
    np.testing.assert_allclose(remote.means_, local.means_, atol=1e-9)
    np.testing.assert_allclose(remote.transmat_, local.transmat_, atol=1e-9)


def test_auto_learns_the_order_from_a_bag(client):
    pool = bag.from_sequence(POOL, npartitions=2)
    recognizer = EventRecognizer(use_order=True, random_state=0)
    alone = recognizer.fit(X, FEW).model_.chain.successions
    recognizer.fit(X, FEW, unlabelled=pool)
    assert np.abs(recognizer.model_.chain.successions - alone).max() > 0.01
    assert recognizer.score(X_TEST, Y_TEST) == 1


def test_a_bag_is_decoded_lazily(client, fitted):
    assert fitted.segment(bag.from_sequence(X_TEST, npartitions=2)).compute() == fitted.segment(
        X_TEST
    )
    lazy = fitted.predict(bag.from_sequence([X_TEST[0][:, :2]]))
    with pytest.raises(ValueError, match="2 features"):
        lazy.compute()


def test_an_index_column_is_ignored_in_a_bag_too(client):
    def indexed(recordings):
        return [np.column_stack([np.arange(len(x)), x]) for x in recordings]

    def fitted(prepare):
        recognizer = EventRecognizer(method="adapted", random_state=0)
        return recognizer.fit(prepare(X), FEW, unlabelled=bag.from_sequence(prepare(POOL), 3))

    with pytest.warns(UserWarning, match="ignoring"):
        assert fitted(indexed).segment(indexed(X_TEST)) == fitted(list).segment(X_TEST)

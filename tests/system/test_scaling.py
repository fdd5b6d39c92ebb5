"""Data on disk, data that keeps arriving and data on Dask workers give the in-memory results."""

import pickle
import time
import tracemalloc

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import reference
from adahmm import CategoricalHMM, GaussianHMM, GaussianMixture, models
from adahmm._data import corpus
from adahmm._data.sequences import as_sequences
from adahmm._support import resources
from cluster import bytes_per_iteration, local_client

OPTIONS = {"max_iter": 4, "tol": 0, "random_state": 0}
MODELS = {
    "hmm": GaussianHMM(3, 2, **OPTIONS),
    "left-right": GaussianHMM(3, covariance_type="full", topology="left-right", **OPTIONS),
    "mixture": GaussianMixture(4, **OPTIONS),
    "categorical": CategoricalHMM(3, **OPTIONS),
}


class OnDemand:
    def __init__(self, load, count):
        self.load, self.count = load, count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.load(index)


class Chunked:
    """Like an h5py dataset, except that it refuses to be read at once if it is large."""

    chunks = None

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype

    def __getitem__(self, index):
        return self.array[index].copy()

    def __array__(self, dtype=None, copy=None):
        assert self.array.size < 1000, "the whole corpus was read"
        return self.array.copy()


def assert_same_model(found, expected):
    for name in ("history", *expected._model().parameters):
        assert_allclose(getattr(found, f"{name}_"), getattr(expected, f"{name}_"), 1e-9, 1e-12)


def on_disk(path, array):
    np.save(path, array)
    return np.load(path, mmap_mode="r")


@pytest.fixture(params=MODELS)
def problem(request, rng):
    """An unfitted model, sequences, and weights of which some are zero."""
    model = clone(MODELS[request.param])
    is_discrete = isinstance(model, CategoricalHMM)
    source = (reference.random_categorical if is_discrete else reference.random_hmm)(rng)
    X = reference.draw(source, rng, rng.integers(1, 400, 24))
    count = sum(map(len, X)) if isinstance(model, GaussianMixture) else len(X)
    return model, X, rng.integers(3, size=count)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(corpus, "PART_BYTES", 8000)


def test_sequences_loaded_on_demand_equal_those_in_memory(problem, small_parts):
    model, X, weights = problem
    lazy = OnDemand(lambda index: X[index].copy(), len(X))
    expected = clone(model).fit(X, sample_weight=weights)
    assert_same_model(model.fit(lazy, sample_weight=weights), expected)
    assert_allclose(model.score(lazy), model.score(X), rtol=1e-12)
    for found, path in zip(model.predict(lazy), model.predict(X), strict=True):
        assert_array_equal(found, path)


@pytest.mark.parametrize("form", ["stacked", "flat", "list"])
@pytest.mark.parametrize("storage", ["float64", ">f8", "float16", "int16", "fortran", "chunked"])
def test_arrays_on_disk_equal_those_in_memory(storage, form, small_parts, tmp_path, rng):
    frames = reference.draw(reference.random_hmm(rng), rng, [100] * 12)
    values = np.round(8 * np.array(frames))

    def store(name, array):
        if storage == "chunked":
            return Chunked(array)
        array = np.asfortranarray(array) if storage == "fortran" else array.astype(storage)
        return on_disk(tmp_path / f"{name}.npy", array)

    if form == "list":
        X = [store(index, array) for index, array in enumerate(values)]
    else:
        X = store("all", values if form == "stacked" else values.reshape(-1, 3))
    lengths = [100] * 12 if form == "flat" else None
    model = clone(MODELS["hmm"]).fit(X, lengths=lengths)
    assert_same_model(model, clone(model).fit(values))
    found = model.predict(X, lengths=lengths)
    assert isinstance(found, list) == (form == "list")
    assert_array_equal(found, model.predict(values).ravel() if lengths else model.predict(values))


def test_a_corpus_is_never_joined_in_memory(monkeypatch, tmp_path, rng):
    monkeypatch.setattr(corpus, "PART_BYTES", 2**20)
    frames = rng.standard_normal((2**20, 8), dtype=np.float32)
    model, lengths = reference.random_hmm(rng, width=8, max_iter=1, tol=0), [2**12] * 2**8
    for X, given in [
        (on_disk(tmp_path / "single.npy", frames), lengths),
        (on_disk(tmp_path / "half.npy", frames.astype(np.float16)), lengths),
        (OnDemand(lambda index: frames[index << 12 :][: 2**12].copy(), 2**8), None),
    ]:
        tracemalloc.start()
        model.fit(X, lengths=given)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < frames.nbytes / 4


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.full((200, 3), np.inf), "inf in sequence 17"),
        (np.ones((900, 2)), "sequence 17 of X has 2 features"),
        (np.ones((0, 3)), "sequence 17 of X is empty"),
        ([[1, 2, 3], [4]], "sequence 17 of X must hold numbers in rows of one length"),
    ],
)
def test_errors_number_sequences_across_parts(bad, message, small_parts, rng):
    X = list(rng.normal(size=(20, 200, 3)))
    X[17] = bad
    with pytest.raises(ValueError, match=message):
        clone(MODELS["hmm"]).fit(OnDemand(X.__getitem__, 20))


def test_misuse_of_data_on_disk_is_refused(monkeypatch, tmp_path, rng):
    with pytest.raises(ValueError, match="changed its length"):
        GaussianHMM().fit(OnDemand(lambda _: rng.normal(size=(rng.integers(9, 99), 2)), 9))
    with pytest.raises(ValueError, match="lengths goes with one 2-D array"):
        GaussianHMM().fit(on_disk(tmp_path / "x.npy", np.ones((2, 5, 1), "f2")), lengths=[3, 7])
    monkeypatch.setattr(resources, "memory_limit", lambda: 2**26)
    with pytest.raises(ValueError, match="cut into sequences with lengths="):
        GaussianHMM().fit(np.memmap(tmp_path / "long", np.int8, "w+", shape=(2**24, 2)))


@pytest.mark.parametrize("decay", [1, 0.5, 0])
@pytest.mark.parametrize("kind", reference.COVARIANCE_TYPES)
def test_partial_fit_of_one_gaussian_gives_the_moments_of_all_batches(kind, decay, rng):
    batches = [rng.normal(shift, 1 + shift, (50 + 10 * shift, 3)) for shift in range(4)]
    model = GaussianHMM(covariance_type=kind)
    for batch in batches:
        model.partial_fit(batch, decay=decay)
    weights = np.repeat(float(decay) ** np.arange(4)[::-1], [len(batch) for batch in batches])
    frames = np.concatenate(batches)
    covariance = np.cov(frames.T, aweights=weights, ddof=0)[None, None]
    assert_allclose(model.means_[0, 0], np.average(frames, 0, weights), rtol=1e-9)
    assert_allclose(model.covariances_, reference.constrain(covariance, np.ones((1, 1)), kind))


def test_partial_fit_comes_close_to_a_fit_on_everything(rng):
    source = reference.random_hmm(rng, parts=1)
    X, new = (reference.draw(source, rng, [200] * count) for count in (60, 40))
    model = GaussianHMM(3, random_state=0).partial_fit(X[:2])
    first = model.score(new)
    for start in range(2, 60, 2):
        model.partial_fit(X[start : start + 2])
    best = clone(model).fit(X).score(new)
    assert best - model.score(new) < 0.2 * (best - first)


@pytest.fixture(scope="module")
def bags():
    return pytest.importorskip("dask.bag")


@pytest.fixture(scope="module")
def client(bags):
    with local_client(2) as client:
        yield client


def test_a_bag_needs_no_client_and_may_have_empty_partitions(problem, bags):
    model, X, weights = problem
    bag = bags.from_sequence([np.zeros(0)] * 6 + X, npartitions=5).filter(len)
    expected = clone(model).fit(X, sample_weight=weights)
    assert_same_model(model.fit(bag, sample_weight=weights), expected)


def test_a_cluster_fit_equals_the_local_one(problem, bags, client):
    model, X, weights = problem
    bag = bags.from_sequence(X, npartitions=3)
    local = clone(model).fit(X, sample_weight=weights)
    assert_same_model(model.fit(bag, sample_weight=weights), local)
    assert_allclose(model.score(bag), local.score(X), rtol=1e-9)
    assert_array_equal(np.concatenate(model.predict(bag)), np.concatenate(local.predict(X)))
    start = {name: getattr(local, f"{name}_") for name in local._model().parameters}
    assert_same_model(model.set_params(init=start).fit(bag), local.set_params(init=start).fit(X))


def test_a_partition_that_arrives_misaligned_is_usable(rng):
    model, X, buffers = reference.random_hmm(rng), list(rng.normal(size=(2, 9, 3))), []
    message = pickle.dumps(as_sequences(X), protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(bytearray(1) + buffer.raw())[1:] for buffer in buffers]
    assert model.score(pickle.loads(message, buffers=shifted)) == model.score(X)


def test_an_error_on_a_worker_names_the_sequence(bags, client, rng):
    X = list(rng.normal(size=(8, 20, 3)))
    X[6][3, 1] = np.inf
    with pytest.raises(ValueError, match="sequence 6, frame 3"):
        GaussianHMM(2).fit(bags.from_sequence(X, npartitions=4))


@pytest.mark.parametrize("fault", ["infinity", "unreadable"])
def test_a_fit_after_a_failure_reads_the_files_again(fault, bags, client, tmp_path, rng):
    paths = [tmp_path / f"{number}.npy" for number in range(4)]
    for path in paths:
        np.save(path, [0.0, 1.0, np.inf])
    if fault == "unreadable":
        paths[2].write_text("not an array")
    bag = bags.from_sequence(paths, npartitions=4).map(np.load)
    with pytest.raises(ValueError) as kept:  # As a notebook keeps its last traceback.
        GaussianHMM(1).fit(bag)
    X = rng.normal(100, 1, (4, 30))
    for path, values in zip(paths, X, strict=True):
        np.save(path, values)
    assert_allclose(GaussianHMM(1).fit(bag).means_, X.mean())
    assert kept.tb is not None


@pytest.mark.parametrize("is_joined", [False, True])
def test_a_read_in_progress_at_a_failure_is_not_reused(is_joined, bags, client, tmp_path):
    def load(path):
        text = path.read_text()
        time.sleep({"1": 0.5, "broken": 0.1}.get(text, 0))
        return np.full(3, float(text))

    paths = [tmp_path / "slow", tmp_path / "bad"]
    for path, text in zip(paths, ["1", "broken"], strict=True):
        path.write_text(text)
    bag = bags.from_sequence(paths, npartitions=2).map(load)
    bag = bag.repartition(1) if is_joined else bag
    with pytest.raises(ValueError, match="broken"):
        GaussianHMM(1).fit(bag)
    for path, text in zip(paths, ["10", "20"], strict=True):
        path.write_text(text)
    assert_allclose(GaussianHMM(1).fit(bag).means_, 15)


def test_a_bag_that_the_user_persisted_is_not_read_again(bags, client, tmp_path):
    np.save(tmp_path / "a.npy", [1.0, 2.0, 6.0])
    bag = bags.from_sequence([tmp_path / "a.npy"]).map(np.load).persist()
    bag.compute()
    (tmp_path / "a.npy").unlink()
    assert_allclose(GaussianHMM(1).fit(bag).means_, 3)
    assert_allclose(GaussianHMM(1).fit(bag.map(np.negative)).means_, -3)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_bytes_of_an_iteration_do_not_grow_with_the_frames(is_weighted, bags, client):
    def traffic(frames):
        seeds = bags.from_sequence(range(4), npartitions=4)
        bag = seeds.map(lambda seed: np.random.default_rng(seed).normal(size=(frames, 3)))
        model = GaussianMixture.from_params([0.5, 0.5], np.eye(2, 3), np.ones((2, 3)), tol=0)
        weights = np.random.default_rng(0).random(4 * frames) if is_weighted else None
        return bytes_per_iteration(client, model, bag, sample_weight=weights)

    # One byte for each frame would add 400,000. Heartbeats add a little on a slow machine.
    assert 0 < traffic(101_000) < traffic(1000) + 100_000


def test_a_fit_outlives_a_worker_killed_in_the_middle(bags, client, monkeypatch, rng):
    model = reference.random_hmm(rng, max_iter=6, tol=0)
    X = reference.draw(reference.random_hmm(rng), rng, [300] * 16)
    expected = clone(model).fit(X)
    learn, steps = models.steps.m_step, []

    def learn_then_kill(*arguments):
        steps.append(None)
        if len(steps) == 3:
            held = client.has_what()
            victim = max(held, key=lambda address: len(held[address]))
            assert held[victim]
            (nanny,) = (n for n in client.cluster.workers.values() if n.worker_address == victim)
            psutil.Process(nanny.pid).kill()
        return learn(*arguments)

    monkeypatch.setattr(models.steps, "m_step", learn_then_kill)
    assert_same_model(model.fit(bags.from_sequence(X, npartitions=4)), expected)
    assert len(steps) == 6

"""A Dask cluster of worker processes on loopback, and a count of the bytes that it sends."""

import contextlib
import itertools
import statistics
from unittest import mock

from sklearn.base import clone

from adahmm.models import steps


@contextlib.contextmanager
def local_client(n_workers):
    from distributed import Client, LocalCluster

    addresses = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",  # Dask serves a health page even with no dashboard.
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, **addresses) as cluster,
        Client(cluster) as client,
    ):
        yield client


def bytes_per_iteration(client, model, bag, **arguments):
    """What the client, the scheduler and the workers together send for one more EM iteration."""

    def bytes_sent():
        from distributed.comm.tcp import TCP

        if not hasattr(TCP, "bytes_sent"):
            write = TCP.write

            async def counted(self, *message, **options):
                size = await write(self, *message, **options)
                TCP.bytes_sent += size
                return size

            TCP.bytes_sent, TCP.write = 0, counted
        return TCP.bytes_sent

    def total():
        # The scheduler of a LocalCluster lives in the client's process.
        return bytes_sent() + sum(client.run(bytes_sent).values())

    totals = []
    learn = steps.m_step

    def learn_then_count(*step):
        totals.append(total())
        return learn(*step)

    with mock.patch.object(steps, "m_step", learn_then_count):
        clone(model).set_params(max_iter=7, tol=0).fit(bag, **arguments)
    return statistics.median(after - before for before, after in itertools.pairwise(totals))

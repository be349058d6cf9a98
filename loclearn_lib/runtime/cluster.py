"""The Dask side of `parallel_map`. Dask is imported only when a scheduler is named."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from loclearn_lib.runtime.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 4
_SECONDS_WITHOUT_WORKERS = 20


def connect(address: str) -> Any:
    """A client of the scheduler at `address`, which has at least one worker."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a scheduler needs Dask: pip install ".[cluster]" in a clone') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_WORKERS)
    except TimeoutError:
        client.close()
        raise InputError(f"the scheduler at {address} has no workers: run `dask worker`") from None
    return client


def map_on_cluster(client: Any, task: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Results in order. A task carries its own arguments, so a lost worker's is simply rerun."""
    futures = []
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Bound here, so that Dask does not search the arguments for keys of its own.
            futures = [client.submit(partial(task, item), pure=False) for item in items]
        while futures:
            yield _result(client, futures[0])
            futures.pop(0)
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError):
            raise
        raise RuntimeError("the Dask scheduler was lost; a rerun goes on from the cache") from None
    finally:
        if client.status == "running":
            with suppress(OSError):
                client.cancel(futures)


def _result(client: Any, future: Any) -> Any:
    while True:
        try:
            return future.result(timeout=_SECONDS_WITHOUT_WORKERS)
        except TimeoutError:
            if future.status == "error":
                raise
        try:
            client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_WORKERS)
        except TimeoutError:
            raise RuntimeError("the Dask cluster has lost all its workers") from None

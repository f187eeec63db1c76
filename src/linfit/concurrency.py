"""An ordered parallel map in bounded memory. NumPy releases the global interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
lazy from concurrent.futures import Future, ThreadPoolExecutor

from linfit.errors import LinfitError

_MAX_THREAD_COUNT = 6


def map_in_parallel[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], core_fraction: float = 1
) -> Iterator[Result]:
    """Yield `function` of each item, computing a few items ahead. One item needs no thread.

    A LinfitError from `items` is raised only after the results of the items before it.
    """
    errors: list[LinfitError] = []

    def read_items() -> Iterator[Item]:
        try:
            yield from items
        except LinfitError as error:
            errors.append(error)

    source = read_items()
    queued = deque(islice(source, 2))
    thread_count = int(min(os.process_cpu_count() or 1, _MAX_THREAD_COUNT) * core_fraction)
    if len(queued) < 2 or thread_count < 2:
        while queued:
            yield function(queued.popleft())
        yield from map(function, source)
    else:
        with ThreadPoolExecutor(thread_count) as executor:
            pending: deque[Future[Result]] = deque()
            while queued:
                pending.append(executor.submit(function, queued.popleft()))
                if len(pending) > thread_count:
                    yield pending.popleft().result()
                if not queued:
                    queued.extend(islice(source, 1))
            while pending:
                yield pending.popleft().result()
    if errors:
        raise errors[0]

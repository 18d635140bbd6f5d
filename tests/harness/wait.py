"""Waiting on a condition."""
import time
from typing import Callable, Optional, TypeVar

import redis

T = TypeVar("T")


def wait_until(condition: Callable[[], Optional[T]], what: str = "a condition",
               timeout: float = 60, interval: float = 0.05) -> T:
    """Returns the first true value of `condition`. A server that cannot answer counts as false."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            last: object = (value := condition())
            if value:
                return value
        except (redis.RedisError, ConnectionError) as error:
            last = error
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}; last saw {last!r}")
        time.sleep(interval)

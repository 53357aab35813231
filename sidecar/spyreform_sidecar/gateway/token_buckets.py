"""A token bucket for each tenant. What some work costs is known only afterwards, so a bucket can owe."""

import time


class TokenBuckets:
    def __init__(self) -> None:
        self._spent: dict[str, tuple[float, float]] = {}
        """What each bucket lacked of being full, and when."""

    def spend(self, tenant: str, amount: float, refill_a_second: float) -> float:
        """Returns what the bucket now lacks of being full."""
        now = time.monotonic()
        spent, since = self._spent.get(tenant, (0, now))
        spent = max(0, spent - (now - since) * refill_a_second) + amount
        self._spent[tenant] = spent, now
        return spent

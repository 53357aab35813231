"""Caps the bytes that requests and answers hold in memory."""

from spyreform_sidecar.gateway.errors import ApiError
from spyreform_sidecar.settings import Limits

SMALL_BYTES = 128 * 1024
"""Up to this size a body has a pool of its own, which no flood of large ones can fill."""
FREE_BODY_BYTES = 8 * 1024
"""Less than the rest of a request takes, so such a body is not counted."""
FREE_ANSWER_BYTES = 64 * 1024
"""No more than a connection's buffers. Such an answer is never lost for want of memory."""
RETRY_SECONDS = 1


class MemoryPool:
    """A tenant may hold no more than it leaves free. Alone it gets half, and a newcomer always fits."""

    def __init__(self, size: int) -> None:
        self._free = size
        self.held: dict[str, int] = {}

    def fits(self, tenant: str, more: int) -> bool:
        return self.held.get(tenant, 0) + more <= self._free - more

    def add(self, tenant: str, more: int) -> None:
        self._free -= more
        if held := self.held.pop(tenant, 0) + more:
            self.held[tenant] = held


class MemoryBudget:
    def __init__(self, limits: Limits) -> None:
        self.answer_bytes = limits.answer_bytes
        self.small = MemoryPool(limits.small_pool_bytes)
        self.large = MemoryPool(limits.large_pool_bytes)

    @property
    def held(self) -> int:
        return sum(self.small.held.values()) + sum(self.large.held.values())


class Reservation:
    """What one body or answer holds. Whatever would take more than there is raises ApiError."""

    __slots__ = ("_budget", "_pool", "_size", "tenant")

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        self.tenant = ""
        self._pool = budget.small
        self._size = 0

    def hold(self, size: int, *, expected: int = 0) -> None:
        """In place of what it held before.

        What is `expected` in the end must fit, but is not set aside: a promise costs a sender nothing.
        """
        if (whole := max(size, expected)) <= FREE_BODY_BYTES and not self._size:
            return
        pool = self._budget.small if whole <= SMALL_BYTES else self._budget.large
        more = whole - self._size if pool is self._pool else whole
        if more > 0 and not pool.fits(self.tenant, more):
            raise self._refusal(pool)
        self._move(pool, size)

    def overdraw(self, size: int) -> None:
        """Refused only if the tenant is already over. Else uploads could take all, and none could finish."""
        if not self._pool.fits(self.tenant, 0):
            raise self._refusal(self._pool)
        self._move(self._pool, size)

    @property
    def limit(self) -> int:
        """Of an answer."""
        return self._budget.answer_bytes

    def keep_answer(self, size: int) -> None:
        """`size` is all that is kept of it so far."""
        if size > (limit := self._budget.answer_bytes):
            message = f"The answer has more than {limit} bytes. Ask for fewer choices or logprobs."
            raise ApiError(400, "answer_too_large", message)
        if size > FREE_ANSWER_BYTES:
            self.hold(size)

    def release(self) -> None:
        if self._size:
            self._move(self._pool, 0)

    def _move(self, pool: MemoryPool, size: int) -> None:
        if pool is not self._pool:
            self._pool.add(self.tenant, -self._size)
            self._pool, self._size = pool, 0
        pool.add(self.tenant, size - self._size)
        self._size = size

    def _refusal(self, pool: MemoryPool) -> ApiError:
        if pool.held.get(self.tenant, 0) > self._size:
            message = "The tenant's requests under way hold all the memory that it may use."
            return ApiError(429, "too_many_bytes", message, retry_after=RETRY_SECONDS)
        message = "Other requests hold the memory that this one needs."
        return ApiError(503, "overloaded", message, retry_after=RETRY_SECONDS)

"""Round robin among tenants, so that one with much work does not hold up the others."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Collection, Hashable, Iterator
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

T = TypeVar("T")


class FairQueue(Generic[T]):
    """Holds one item for each key, until that is discarded."""

    def __init__(self) -> None:
        self._tenants: OrderedDict[str, OrderedDict[Hashable, T]] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._tenants)

    def __iter__(self) -> Iterator[T]:
        for items in self._tenants.values():
            yield from items.values()

    def put(self, tenant: str, key: Hashable, item: T, *, first: bool = False) -> None:
        """`first` puts it ahead of its tenant's other items."""
        items = self._tenants.setdefault(tenant, OrderedDict())
        items[key] = item
        items.move_to_end(key, last=not first)

    def discard(self, tenant: str, key: Hashable) -> None:
        if items := self._tenants.get(tenant):
            items.pop(key, None)
            if not items:
                del self._tenants[tenant]

    def next(self, skipping: Collection[str] = ()) -> T | None:
        """The first item of the tenant that has waited longest, who then goes to the back."""
        tenant = next((tenant for tenant in self._tenants if tenant not in skipping), None)
        if tenant is None:
            return None
        self.move_to_back(tenant)
        return next(iter(self._tenants[tenant].values()))

    def move_to_back(self, tenant: str) -> None:
        if tenant in self._tenants:
            self._tenants.move_to_end(tenant)


class FairSemaphore:
    """Hands out slots through a FairQueue. A tenant holds one at most, and leaves the rest to others."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._holders: set[str] = set()
        self._waiting: FairQueue[tuple[str, asyncio.Event]] = FairQueue()

    def would_wait(self, tenant: str) -> bool:
        return tenant in self._holders or len(self._holders) >= self._slots

    @asynccontextmanager
    async def slot(self, tenant: str) -> AsyncIterator[None]:
        granted = asyncio.Event()
        self._waiting.put(tenant, granted, (tenant, granted))
        self._grant()
        try:
            await granted.wait()
            yield
        finally:
            if granted.is_set():
                self._holders.remove(tenant)
                self._waiting.move_to_back(tenant)
                self._grant()
            else:
                self._waiting.discard(tenant, granted)

    def _grant(self) -> None:
        while len(self._holders) < self._slots and (waiter := self._waiting.next(self._holders)):
            tenant, granted = waiter
            self._waiting.discard(tenant, granted)
            self._holders.add(tenant)
            granted.set()

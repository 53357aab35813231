"""The one queue before the engine. A free slot goes to whoever has had the fewest tokens for their weight.

This is start-time fair queuing. A tenant is charged an estimate when it gets a slot, and the difference when
it leaves. One that has been idle starts level with the others, so it saves up no credit.
"""

import asyncio
import heapq
import itertools
import math
import time
from collections import Counter
from dataclasses import dataclass, field

from spyreform_sidecar.schema_table import SchemaTable

BACKGROUND_WEIGHT = 0.1
"""Of a tenant's warm-ups and cases, relative to its callers."""
MIN_BACKGROUND_TOKENS = 32
# A prompt is read in chunks, each of which takes about as long as writing this many tokens.
CHUNK_TOKENS, CHUNK_COST = 512, 64
SMOOTHING = 0.25


class QueueFullError(Exception):
    def __init__(self, message: str, retry_seconds: int) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


@dataclass(slots=True, eq=False)
class _Flow:
    """A tenant's requests, or its work in the background."""

    tenant: str
    is_background: bool
    weight: float = 1
    service: float = 0
    """The tokens that it has had, divided by its weight."""
    estimated: float = 0
    """The part of that which is for answers under way, and may be given back."""
    running: int = 0
    waiting: int = 0
    line: "list[tuple[int, int, Ticket]]" = field(default_factory=list)
    """A heap of its waiting tickets, which may still hold some that have left."""
    place: "tuple[float, int, _Flow] | None" = None
    """Its one entry in the queue's heap that counts."""
    timer: asyncio.TimerHandle | None = None
    """Due no later than its oldest ticket. One for each ticket would cost more than the rest of the queue."""
    usual_tokens: float = 0
    usual_seconds: float = 0

    def demand(self) -> float:
        """The slots that it asks for, divided by its weight."""
        return (self.running + self.waiting) / self.weight


@dataclass(slots=True, eq=False)
class Ticket:
    """One request's place in the queue, and then its slots: one for each answer that it asks for."""

    flow: _Flow
    width: int
    since: float
    """When it began to wait, or to run."""
    has_begun: bool
    """Its request has had a slot before, so a refusal would waste the engine's work."""
    estimate: float = 0
    """What it was charged when it got its slots, divided by the weight."""
    granted: asyncio.Future[None] | None = None
    """Set while it waits."""


class EngineQueue:
    def __init__(self, table: SchemaTable, slots: int, size: int) -> None:
        self.slots = slots
        self.waiting = 0
        self._table = table
        self._size = size
        self._running = 0
        self._deferred: Counter[str] = Counter()
        self._flows: dict[tuple[str, bool], _Flow] = {}
        self._active: set[_Flow] = set()
        self._next: list[tuple[float, int, _Flow]] = []
        self._numbers = itertools.count()
        self._clock = 0.0
        self._tokens_a_second = 0.0
        self._prune_at = 2048

    def has_room_for(self, answers: int) -> bool:
        return self._running + answers <= self.slots

    @property
    def backlog(self) -> int:
        """The answers that have no slot yet, deferred ones included."""
        return self.waiting + self._deferred.total()

    def backlog_by_tenant(self) -> dict[str, int]:
        callers = (each for each in self._active if not each.is_background)
        return {each.tenant: each.waiting + self._deferred[each.tenant] for each in callers}

    def defer(self, tenant: str, answers: int) -> None:
        """Counts a batch's answers that will enter later. A negative number takes them off again."""
        if deferred := self._deferred.pop(tenant, 0) + answers:
            self._deferred[tenant] = deferred

    async def enter(
        self,
        tenant: str,
        width: int = 1,
        priority: int = 0,
        *,
        is_background: bool = False,
        has_begun: bool = False,
    ) -> Ticket:
        """Waits for a slot. A lower priority passes the tenant's own requests. Raises QueueFullError."""
        flow = self._flows.get((tenant, is_background)) or self._new_flow(tenant, is_background)
        limits = self._table.limits_of(tenant)
        flow.weight = limits.weight * (BACKGROUND_WEIGHT if is_background else 1)
        if not flow.waiting and flow.service < self._clock:
            flow.service = self._clock
        self._active.add(flow)
        ticket = Ticket(flow, width, time.monotonic(), has_begun)
        if self._running < self.slots:
            self._start(ticket)
            return ticket

        granted = self._line_up(ticket, priority, limits.max_queue_seconds)
        try:
            await granted
        except asyncio.CancelledError:
            if ticket.granted:
                self._stop_waiting(ticket)
            elif ticket.estimate:  # It got its slot at the same moment.
                self.leave(ticket)
            raise
        return ticket

    def leave(self, ticket: Ticket, prompt_tokens: int | None = None, completion_tokens: int = 0) -> float:
        """Returns the tokens that were written. With no count of the prompt, the engine has not reported."""
        flow, seconds = ticket.flow, time.monotonic() - ticket.since
        written: float = completion_tokens
        slot_seconds = seconds * min(ticket.width, self.slots)
        if prompt_tokens is None:  # Else a client that hangs up would have had its prompt read for free.
            by_time = slot_seconds * self._tokens_a_second
            written, cost = written or by_time, max(written, by_time)
        else:
            cost = written + prompt_tokens // CHUNK_TOKENS * CHUNK_COST
            if seconds:
                self._tokens_a_second += SMOOTHING * (written / slot_seconds - self._tokens_a_second)
        cost = max(cost, MIN_BACKGROUND_TOKENS if flow.is_background else 1)
        flow.service += cost / flow.weight - ticket.estimate
        flow.estimated -= ticket.estimate
        if completion_tokens:  # A refusal says nothing of how long answers take.
            share = SMOOTHING if flow.usual_tokens else 1
            flow.usual_tokens += share * (cost / ticket.width - flow.usual_tokens)
            flow.usual_seconds += share * (seconds - flow.usual_seconds)
        flow.running -= ticket.width
        self._running -= ticket.width
        if flow.waiting:
            self._place(flow)
        elif not flow.running:
            self._active.remove(flow)
        if self.waiting:
            self._fill_slots()
        # What nobody else wanted is not held against it later.
        elif flow.is_background:
            flow.service = min(flow.service, self._clock)
        else:
            self._clock = max(self._clock, flow.service - flow.estimated)
        return written

    def _start(self, ticket: Ticket) -> None:
        flow = ticket.flow
        if self.waiting or not flow.is_background:
            self._clock = max(self._clock, flow.service - flow.estimated)
        ticket.estimate = (flow.usual_tokens or MIN_BACKGROUND_TOKENS) * ticket.width / flow.weight
        flow.service += ticket.estimate
        flow.estimated += ticket.estimate
        flow.running += ticket.width
        self._running += ticket.width

    def _fill_slots(self) -> None:
        while self.waiting and self._running < self.slots:
            flow = (place := heapq.heappop(self._next))[2]
            if place is not flow.place:
                continue
            while not (granted := (ticket := heapq.heappop(flow.line)[2]).granted):
                pass
            self._start(ticket)
            self._stop_waiting(ticket)
            ticket.since = time.monotonic()
            if flow.waiting:
                self._place(flow)
            if not granted.cancelled():
                granted.set_result(None)

    def _place(self, flow: _Flow) -> None:
        flow.place = (flow.service, next(self._numbers), flow)
        heapq.heappush(self._next, flow.place)

    def _line_up(self, ticket: Ticket, priority: int, max_seconds: float) -> asyncio.Future[None]:
        flow = ticket.flow
        granted = ticket.granted = asyncio.Future()
        heapq.heappush(flow.line, (priority, next(self._numbers), ticket))
        if not flow.waiting:
            self._place(flow)
        flow.waiting += ticket.width
        self.waiting += ticket.width
        if not flow.is_background:
            self._time_out_by(flow, ticket.since + max_seconds)
            while self.waiting > self._size and ticket.granted:
                self._make_room()
        return granted

    def _stop_waiting(self, ticket: Ticket) -> None:
        flow, ticket.granted = ticket.flow, None
        flow.waiting -= ticket.width
        self.waiting -= ticket.width
        if len(flow.line) > 2 * flow.waiting:
            flow.line = sorted(each for each in flow.line if each[2].granted)
        if not flow.waiting:
            flow.place = None
            if not flow.running:
                self._active.remove(flow)
        if len(self._next) > 4 * len(self._active):
            self._next = sorted(each for each in self._next if each is each[2].place)

    def _share(self, flow: _Flow) -> float:
        """Of the slots, by max-min fairness: what one does not ask for of its share goes to the others."""
        slots, weight = self.slots, sum(each.weight for each in self._active)
        for each in sorted(self._active, key=_Flow.demand):
            if each is flow or each.demand() * weight >= slots:
                break
            slots, weight = slots - each.running - each.waiting, weight - each.weight
        return slots * flow.weight / weight

    def _time_out_by(self, flow: _Flow, moment: float) -> None:
        if flow.timer:
            if flow.timer.when() <= moment:
                return
            flow.timer.cancel()
        flow.timer = asyncio.get_running_loop().call_at(moment, self._time_out, flow)

    def _time_out(self, flow: _Flow) -> None:
        flow.timer, now = None, time.monotonic()
        seconds = self._table.limits_of(flow.tenant).max_queue_seconds
        new = (each for *_, each in flow.line if each.granted and not each.has_begun)
        for ticket in sorted(new, key=lambda each: each.since):
            if ticket.since + seconds > now:
                self._time_out_by(flow, ticket.since + seconds)
                return
            if flow.running + flow.waiting > max(ticket.width, self._share(flow)):
                self._refuse(ticket, f"The request has waited for {seconds} s (tenants.maxQueueSeconds)")
            else:
                self._time_out_by(flow, now + seconds)

    def _make_room(self) -> None:
        callers = [each for each in self._active if each.waiting and not each.is_background]
        line = [each for each in max(callers, key=_Flow.demand).line if each[2].granted]
        *_, last = max([each for each in line if not each[2].has_begun] or line)
        self._refuse(last, "The queue is full")

    def _refuse(self, ticket: Ticket, cause: str) -> None:
        flow, granted = ticket.flow, ticket.granted
        # Until the tenant's present requests have had their turn.
        each = flow.usual_seconds or time.monotonic() - ticket.since
        seconds = math.ceil((flow.waiting + self._deferred[flow.tenant]) * each / self._share(flow)) or 1
        self._stop_waiting(ticket)
        if granted and not granted.cancelled():
            message = f"{cause}, and its tenant is asking for more than its share of the engine."
            granted.set_exception(QueueFullError(message, seconds))

    def _new_flow(self, tenant: str, is_background: bool) -> _Flow:
        if len(self._flows) >= self._prune_at:
            self._flows = {
                key: each
                for key, each in self._flows.items()
                if each in self._active or each.service > self._clock
            }
            self._prune_at = 2 * len(self._flows) + 2048
        flow = self._flows[tenant, is_background] = _Flow(tenant, is_background)
        return flow

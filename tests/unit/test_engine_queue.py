"""The queue, with answers that end when the test says so."""

import asyncio
import heapq
import itertools
import random
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from spyreform.api.deployment import TenantOverride
from spyreform.verdict import Policy
from spyreform_sidecar.engine.queue import EngineQueue, QueueFullError
from spyreform_sidecar.schema_table import SchemaTable


def queue_of(slots=4, size=1024, seconds=3600, **weights):
    table = SchemaTable()
    overrides = [TenantOverride(namespace=name, weight=weight) for name, weight in weights.items()]
    table.policy = Policy(overrides=overrides).model_copy(update={"max_queue_seconds": seconds})
    return EngineQueue(table, slots, size)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("spyreform_sidecar.engine.queue.time", clock)
    return clock


async def settle():
    for _ in range(3):
        await asyncio.sleep(0)


async def line_up(queue, *tenants, **options):
    tasks = [asyncio.create_task(queue.enter(tenant, **options)) for tenant in tenants]
    await settle()
    return tasks


class Simulation:
    """Each client asks again as soon as it has its answer. A token takes one unit of time."""

    def __init__(self, queue):
        self.queue, self.now, self.tokens, self.waits = queue, 0, Counter(), {}
        self._ends, self._numbers, self._clients = [], itertools.count(), []

    def add(self, tenant, clients, length, prompt=20, **options):
        async def client():
            while True:
                began = self.now
                ticket = await self.queue.enter(tenant, **options)
                self.waits.setdefault(tenant, []).append(self.now - began)
                heapq.heappush(self._ends, (self.now + length, next(self._numbers), ended := asyncio.Event()))
                await ended.wait()
                self.tokens[tenant] += length
                self.queue.leave(ticket, prompt, length)

        self._clients += [asyncio.create_task(client()) for _ in range(clients)]

    async def run(self, duration):
        self.tokens.clear()
        end = self.now + duration
        while self.now < end:
            await settle()
            assert len(self._ends) == min(self.queue.slots, len(self._clients)), "a slot is idle"
            self.now, _, ended = heapq.heappop(self._ends)
            ended.set()
        return self.tokens


@pytest.mark.parametrize(("heavy", "light"), [(10, 100), (100, 10), (50, 50)])
async def test_tokens_follow_the_weights_whatever_the_answers_lengths(heavy, light):
    simulation = Simulation(queue_of(heavy=3))
    simulation.add("heavy", 8, heavy)
    simulation.add("light", 40, light)

    tokens = await simulation.run(5000)

    assert tokens["heavy"] / tokens["light"] == pytest.approx(3, rel=0.1)


async def test_a_small_tenant_gets_the_next_slot():
    simulation = Simulation(queue_of())
    simulation.add("busy", 40, 50)
    await simulation.run(1000)
    simulation.add("small", 1, 50)

    await simulation.run(2000)

    assert max(simulation.waits["small"]) <= 50


async def test_a_small_tenant_gets_the_next_slot_when_a_busy_one_s_answers_turn_short():
    simulation = Simulation(queue_of(slots=16))
    simulation.queue.leave(await simulation.queue.enter("busy"), 20, 2000)
    simulation.add("busy", 40, 20)
    await simulation.run(100)
    simulation.add("small", 1, 20)

    await simulation.run(2000)

    assert max(simulation.waits["small"]) <= 20


async def test_neither_time_alone_nor_time_idle_counts_later():
    simulation = Simulation(queue_of())
    simulation.queue.leave(await simulation.queue.enter("late"), 20, 10)
    simulation.add("early", 20, 50)
    await simulation.run(5000)
    simulation.add("late", 20, 50)

    tokens = await simulation.run(1000)

    assert tokens["early"] / tokens["late"] == pytest.approx(1, rel=0.2)


async def test_a_long_prompt_costs_its_tenant():
    simulation = Simulation(queue_of())
    simulation.add("reader", 20, 64, prompt=512)
    simulation.add("writer", 20, 64)

    tokens = await simulation.run(5000)

    assert tokens["writer"] / tokens["reader"] == pytest.approx(2, rel=0.1)


async def test_work_in_the_background_gets_a_tenth():
    simulation = Simulation(queue_of())
    simulation.add("callers", 20, 50)
    simulation.add("cases", 20, 50, is_background=True)

    tokens = await simulation.run(10_000)

    assert tokens["callers"] / tokens["cases"] == pytest.approx(10, rel=0.15)


async def test_work_in_the_background_on_an_idle_engine_does_not_count_later():
    simulation = Simulation(queue_of())
    for _ in range(200):
        simulation.queue.leave(await simulation.queue.enter("cases", is_background=True), 20, 100)
    simulation.add("callers", 20, 50)
    simulation.add("cases", 1, 50, is_background=True)

    assert (await simulation.run(500))["cases"]


async def test_a_priority_orders_only_a_tenant_s_own_requests():
    queue = queue_of(slots=1)
    ticket, order = await queue.enter("a"), []

    async def ask(tenant, priority):
        ticket = await queue.enter(tenant, priority=priority)
        order.append((tenant, priority))
        queue.leave(ticket, 1, 100)

    tasks = [asyncio.create_task(ask(*each)) for each in [("a", 5), ("a", -9), ("a", 0), ("b", 99)]]
    await settle()
    queue.leave(ticket, 1, 100)
    await asyncio.gather(*tasks)

    assert order == [("b", 99), ("a", -9), ("a", 0), ("a", 5)]


async def test_a_full_queue_refuses_the_last_request_of_the_tenant_that_has_most():
    queue = queue_of(slots=1, size=3)
    await queue.enter("busy")
    busy = await line_up(queue, *["busy"] * 4)

    [small] = await line_up(queue, "small")

    assert [each.done() for each in (*busy, small)] == [False, False, True, True, False]
    assert all(isinstance(each.exception(), QueueFullError) for each in busy[2:])


async def test_only_a_tenant_that_is_over_its_share_is_refused_for_waiting():
    queue = queue_of(slots=2, seconds=0.01)
    running = [await queue.enter("busy"), await queue.enter("busy")]
    small, cases = *await line_up(queue, "small"), *await line_up(queue, "busy", is_background=True)

    for _ in range(3):
        with pytest.raises(QueueFullError, match="maxQueueSeconds"):
            await queue.enter("busy")

    for ticket in running:
        queue.leave(ticket)
    assert [each.flow.tenant for each in await asyncio.gather(small, cases)] == ["small", "busy"]


async def test_each_request_waits_its_own_time_and_a_shorter_limit_holds_at_once():
    table = SchemaTable()
    table.policy = Policy(max_queue_seconds=3600)
    queue = EngineQueue(table, 1, 1024)
    await queue.enter("busy")
    [older] = await line_up(queue, "busy")
    table.policy = table.policy.model_copy(update={"max_queue_seconds": 0.02})

    for _ in range(2):
        began = time.monotonic()
        with pytest.raises(QueueFullError):
            await queue.enter("busy")
        assert time.monotonic() - began >= 0.02

    assert isinstance(older.exception(), QueueFullError)


async def test_a_caller_that_hangs_up_pays_for_every_answer_that_it_asked_for(clock):
    queue, charged = queue_of(), []
    ticket, clock.now = await queue.enter("a"), 1
    queue.leave(ticket, 1, 40)

    for width in (1, 3, 100):
        ticket, clock.now = await queue.enter("a", width), clock.now + 1
        charged.append(queue.leave(ticket))

    assert [each / charged[0] for each in charged] == [1, 3, queue.slots]


async def test_a_stream_that_is_dropped_at_its_first_token_pays_for_the_time_that_its_prompt_took(clock):
    queue = queue_of(slots=1)
    ticket, clock.now = await queue.enter("steady"), 1
    queue.leave(ticket, 1, 40)
    ticket = await queue.enter("steady")
    dropped, again, steady = await line_up(queue, "dropping", "dropping", "steady")
    clock.now += 1
    queue.leave(ticket, 1, 40)
    ticket = await dropped
    clock.now += 20

    assert queue.leave(ticket, completion_tokens=1) == 1

    await settle()
    assert (steady.done(), again.done()) == (True, False)


async def test_retry_after_is_the_time_that_the_tenant_s_backlog_takes(clock):
    queue = queue_of(slots=2, size=9)
    ticket, clock.now = await queue.enter("busy"), 3
    queue.leave(ticket, 1, 10)

    *_, refused = await line_up(queue, *["busy"] * 12)

    assert refused.exception().retry_seconds == 10 * 3 / 2


@pytest.mark.parametrize("seed", range(20))
async def test_no_order_of_events_loses_a_slot(seed):
    chance, queue, tasks = random.Random(seed), queue_of(size=12, a=3), []

    async def ask(ended):
        options = {"width": chance.choice([1, 1, 3]), "is_background": chance.random() < 0.1}
        ticket = await queue.enter(chance.choice("abc"), **options)
        try:
            await ended.wait()
        finally:
            queue.leave(ticket, chance.choice([None, 0, 600]), chance.randrange(50))

    for _ in range(300):
        match chance.choice(["ask", "ask", "end", "end", "hang up", "pause"]):
            case "ask":
                tasks.append((asyncio.create_task(ask(ended := asyncio.Event())), ended))
            case "end" if tasks:
                chance.choice(tasks[-20:])[1].set()
            case "hang up" if tasks:
                chance.choice(tasks[-20:])[0].cancel()
            case _:
                await asyncio.sleep(0)
    for _, ended in tasks:
        ended.set()
    async with asyncio.timeout(30):
        results = await asyncio.gather(*(task for task, _ in tasks), return_exceptions=True)

    assert {type(each) for each in results} <= {type(None), QueueFullError, asyncio.CancelledError}
    assert (queue.waiting, queue.backlog_by_tenant()) == (0, {})
    assert [each.done() for each in await line_up(queue, *"aaaaa")] == [True] * 4 + [False]


async def test_what_small_tenants_leave_of_their_shares_is_the_others_share():
    queue = queue_of(slots=8, seconds=0.01)
    for tenant in ["a", "b", "modest", "modest", *["busy"] * 4]:
        await queue.enter(tenant)
    [modest] = await line_up(queue, "modest")

    for _ in range(2):
        with pytest.raises(QueueFullError):
            await queue.enter("busy")

    assert not modest.done()


async def test_retry_after_counts_the_slots_that_the_tenant_really_gets_and_its_batches(clock):
    queue = queue_of(slots=8, size=9)
    ticket, clock.now = await queue.enter("busy"), 3
    queue.leave(ticket, 1, 10)
    queue.leave(await queue.enter("busy"))  # One that the engine refused says nothing of an answer's time.
    await line_up(queue, *"abc")
    queue.defer("busy", 20)

    *_, refused = await line_up(queue, *["busy"] * 15)

    assert refused.exception().retry_seconds == (10 + 20) * 3 / 5


async def test_a_request_that_has_begun_is_not_refused_for_waiting_and_last_for_room():
    queue = queue_of(slots=1, size=2, seconds=0.01)
    await queue.enter("busy")
    [begun] = await line_up(queue, "busy", has_begun=True)
    with pytest.raises(QueueFullError, match="maxQueueSeconds"):
        await queue.enter("busy")

    new, also_begun = *await line_up(queue, "busy"), *await line_up(queue, "busy", has_begun=True)

    assert [each.done() for each in (begun, new, also_begun)] == [False, True, False]
    assert isinstance(new.exception(), QueueFullError)


async def test_a_request_for_several_answers_does_not_overfill_the_queue():
    queue = queue_of(size=8)
    busy = await line_up(queue, *["busy"] * 12)

    await line_up(queue, "small", width=3)

    assert queue.waiting == 8
    assert all(isinstance(each.exception(), QueueFullError) for each in busy[-3:])

import asyncio

import pytest
from yarl import URL

from spyreform.api.deployment import Backend
from spyreform.api.schema import Enforcement
from spyreform.verdict import EngineConstraint, Policy, Verdict
from spyreform_sidecar.gateway.credentials.keys import ApiKeys
from spyreform_sidecar.settings import Limits
from tests.harness.gateway import GOOD, TRIAGE, running_gateway
from tests.harness.secret import mount_secret
from tests.scripted_engine import Reply, ScriptedEngine


class ScriptedAnalyzer:
    """Accepts a constraint as it is, unless told to wait, to fail or to say otherwise."""

    def __init__(self):
        self.asked = []
        self.may_answer = asyncio.Event()
        self.may_answer.set()
        self.outcome = None
        self.accepted = True

    async def backend(self):
        return Backend.XGRAMMAR

    async def verdict(self, definition, policy):
        self.asked.append(definition.constraint)
        await self.may_answer.wait()
        if isinstance(self.outcome, Exception):
            raise self.outcome
        engine = EngineConstraint(kind=definition.constraint.kind, text=definition.constraint.text)
        return self.outcome or Verdict(engine=engine, enforcement=Enforcement.FULL)

    async def accepts(self, constraint, text, budget_seconds):
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.accepted


@pytest.fixture
def analyzer():
    return ScriptedAnalyzer()


@pytest.fixture
async def engine():
    async with ScriptedEngine() as engine:
        engine.play(Reply(GOOD))
        yield engine


@pytest.fixture
def limits():
    return Limits()


@pytest.fixture
async def rig(engine, analyzer, limits):
    async with running_gateway(engine, analyzer, limits=limits) as rig:
        rig.serve("triage", TRIAGE)
        yield rig


@pytest.fixture
async def keys(tmp_path):
    mount_secret(tmp_path, support="sk-support", billing="sk-billing")
    keys = ApiKeys(tmp_path)
    await keys.reload()
    return keys


@pytest.fixture
async def keyless(engine, analyzer, keys, limits):
    """A caller without a key, on a deployment in `models` that asks for one."""
    async with running_gateway(engine, analyzer, keys, limits) as rig:
        rig.table.policy = Policy(namespace="models")
        rig.serve("triage", TRIAGE)
        yield rig


@pytest.fixture
def support(keyless):
    return keyless.holding("sk-support")


@pytest.fixture
def billing(keyless):
    return keyless.holding("sk-billing")


@pytest.fixture
async def connect():
    writers = []

    async def connect(rig, data):
        reader, writer = await asyncio.open_connection("127.0.0.1", URL(rig.url).port)
        writers.append(writer)
        writer.write(data)
        return reader, writer

    yield connect
    for writer in writers:
        writer.transport.abort()

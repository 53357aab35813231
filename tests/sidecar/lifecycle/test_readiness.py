"""The way to Ready, with the real compiler. The engine is scripted, to show faults and to hold requests."""

import json
import subprocess
import sys

import pytest

from spyreform.access import next_access
from spyreform.api.deployment import Versions
from spyreform.catalog import shard_file
from spyreform.verdict import Policy
from spyreform_sidecar.analysis.compiler_archive import write_compiler_archive
from spyreform_sidecar.engine.client import CANARY
from spyreform_sidecar.readiness import lifecycle
from tests.harness.gateway import CHAT, MESSAGES, RESPONSES
from tests.harness.secret import mount_secret
from tests.harness.sidecar import start_sidecar
from tests.harness.tokens import Signer, access_for
from tests.scripted_engine import Refusal, Reply
from tests.sidecar.lifecycle.stage import BROKEN, A, B, text_of


async def test_ready_comes_after_the_canary_and_every_schema(folder, analyzer, engine):
    folder.write(one=A, two=B, broken=BROKEN)
    release = engine.hold("b")

    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await engine.receives("b")
        assert not await sidecar.is_ready()
        assert await text_of(sidecar, "one") == "not_ready"

        release.set()
        await sidecar.in_phase("Ready")

        assert engine.patterns()[0] == CANARY
        assert sorted(engine.patterns()[1:]) == ["a", "b"]
        assert [await text_of(sidecar, name) for name in ("one", "two", "broken")] == [
            "a",
            "b",
            "schema_rejected",
        ]


async def test_only_a_new_pod_warms_several_schemas_at_once(folder, analyzer, engine, monkeypatch):
    verdicts, verdict = [], analyzer.verdict

    async def counted(*request):
        verdicts.append(await verdict(*request))
        return verdicts[-1]

    monkeypatch.setattr(analyzer, "verdict", counted)
    folder.write(one=A, two=B)
    releases = [engine.hold(pattern) for pattern in "abcd"]
    engine.healthy = False

    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await sidecar.until(lambda _: len(verdicts) == 2)
        engine.healthy = True
        await sidecar.until(lambda _: {"a", "b"} <= set(engine.patterns()))
        releases[0].set()
        releases[1].set()
        await sidecar.in_phase("Ready")

        folder.write(one=A, two=B, three={"regex": "c"}, four={"regex": "d"})
        await sidecar.until(lambda _: len(verdicts) == 4 and engine.active)
        assert await text_of(sidecar, "one") == "a"
        assert len({"c", "d"} & set(engine.patterns())) == 1
        for release in releases:
            release.set()
        await sidecar.settled(folder)


async def test_schemas_are_compiled_while_the_engine_starts(folder, analyzer, engine):
    folder.write(broken=BROKEN)
    engine.healthy = False

    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        report = await sidecar.until(lambda report: any(each.findings for each in report.schemas.values()))

    assert report.phase == "StartingEngine"


async def test_a_later_schema_leaves_the_pod_ready_and_an_edit_switches_only_once_warm(
    folder, analyzer, engine
):
    folder.write(one=A)
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await sidecar.settled(folder)
        release = engine.hold("b")

        folder.write(one=B, two=B)
        await engine.receives("b")

        assert await sidecar.is_ready()
        assert [await text_of(sidecar, name) for name in ("one", "two")] == ["a", "schema_warming"]
        release.set()
        await sidecar.settled(folder)
        assert await text_of(sidecar, "one") == "b"

        folder.write(two=B)
        await sidecar.settled(folder)
        assert await text_of(sidecar, "one") == "schema_not_found"


async def test_a_new_pod_serves_the_last_good_revision_of_a_rejected_edit(folder, analyzer, engine):
    folder.write(one=A)
    folder.write(one=BROKEN)

    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        report = await sidecar.settled(folder)

        assert report.schemas["team/one"].state == "Rejected"
        assert await text_of(sidecar, "one") == "a"


async def test_a_new_pod_that_lost_a_serving_schema_is_ready_only_if_that_is_allowed(
    folder, analyzer, engine
):
    folder.write(one=A, two=B)
    folder.mark_serving()
    engine.scripts["b"] = Refusal(400)

    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        report = await sidecar.in_phase("SchemaLost")
        assert "The first is team/two: The engine refused" in report.message
        assert not await sidecar.is_ready()

        folder.mark_serving(may_break=True)
        await sidecar.in_phase("Ready")

        # Another replica may still serve it, so a client is told to try again.
        assert [await text_of(sidecar, name) for name in ("one", "two")] == ["a", "schema_unavailable"]


async def test_a_key_stops_working_when_the_catalog_no_longer_has_its_tenant(
    folder, analyzer, engine, tmp_path_factory
):
    mount_secret(keys := tmp_path_factory.mktemp("keys"), team="sk-team")
    folder.write(one=A)
    async with start_sidecar(folder, analyzer, engine.url, keys=keys) as sidecar:

        async def answer_with(access):
            folder.show(folder.catalog.updated(Policy(), folder.catalog.entries, access))
            await sidecar.settled(folder)
            return await text_of(sidecar, "one")

        sidecar.session.headers["Authorization"] = "Bearer sk-team"
        reported = [(await sidecar.settled(folder)).key_digests]
        present = next_access(None, "d", {"team": "first"}, reported)

        assert await answer_with(present) == "a"
        assert await answer_with(next_access(present, "d", {}, reported)) == "invalid_api_key"
        assert await answer_with(next_access(present, "d", {"team": "second"}, reported)) == "invalid_api_key"


async def test_a_pod_that_takes_tokens_lets_no_one_in_until_the_catalog_has_signing_keys(
    folder, analyzer, engine
):
    signer = Signer()
    folder.write(one=A)
    async with start_sidecar(folder, analyzer, engine.url, service_accounts=True) as sidecar:
        await sidecar.settled(folder)
        assert await text_of(sidecar, "one") == "invalid_api_key"
        sidecar.session.headers["Authorization"] = f"Bearer {signer.token('team')}"
        assert await text_of(sidecar, "one") == "invalid_token"

        folder.show(
            folder.catalog.updated(Policy(), folder.catalog.entries, access_for(signer, tenants=["team"]))
        )
        await sidecar.settled(folder)

        assert await text_of(sidecar, "one") == "a"


async def test_turning_fallback_off_analyzes_again(folder, analyzer, engine):
    spec = {"jsonSchema": json.dumps({"type": "array", "items": {"type": "integer"}, "uniqueItems": True})}
    folder.write(set=spec)
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        assert (await sidecar.settled(folder)).schemas["team/set"].enforcement == "Partial"

        folder.write(Policy(disable_fallback=True), set=spec)

        assert (await sidecar.settled(folder)).schemas["team/set"].state == "Rejected"
        assert await text_of(sidecar, "set") == "schema_rejected"


async def test_a_restart_too_quick_to_see_is_still_noticed(folder, analyzer, engine):
    folder.write(one=A)
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await sidecar.settled(folder)
        await engine.receives("a")
        release = engine.hold("a")

        engine.start_time += 1
        await engine.receives("a")

        assert not await sidecar.is_ready()
        release.set()
        await sidecar.in_phase("Ready")
        assert engine.patterns() == [CANARY, "a", CANARY, "a"]


@pytest.mark.parametrize(
    ("script", "cause"), [(Reply("Hello to you"), "Hello to you"), (Refusal(500), "500")]
)
async def test_an_engine_that_does_not_enforce_is_never_ready(folder, analyzer, engine, script, cause):
    folder.write(one=A)
    engine.scripts[CANARY] = script

    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        report = await sidecar.in_phase("BackendBroken")

        assert cause in report.message
        assert not await sidecar.is_ready()
        assert "a" not in engine.patterns()


@pytest.mark.parametrize("route", [CHAT, RESPONSES, MESSAGES])
@pytest.mark.parametrize(
    ("script", "cause"),
    [(Reply("Hello to you"), "drops the constraint"), (Refusal(404), "404"), (Refusal(500), "500")],
)
async def test_every_route_must_pass_the_canary(folder, analyzer, engine, route, script, cause):
    folder.write()
    engine.routes[route] = lambda _: script

    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        report = await sidecar.in_phase("BackendBroken")

    assert route in report.message
    assert cause in report.message


@pytest.mark.parametrize(
    "answer",
    [
        lambda body: Refusal() if "nowhere" in str(body) else Reply("", "length", reasoning="Let me think"),
        lambda _: Refusal(400, "you must provide a chat template"),
    ],
    ids=["reasons first", "has no chat template"],
)
async def test_a_model_that_cannot_write_the_canary_in_a_chat_still_turns_ready(
    folder, analyzer, engine, answer
):
    folder.write(one=A)
    engine.routes = dict.fromkeys([CHAT, RESPONSES, MESSAGES], answer)

    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await sidecar.in_phase("Ready")

        assert await text_of(sidecar, "one") == "a"


async def test_the_model_is_checked_on_every_run_of_the_engine(folder, analyzer, engine):
    folder.write(one=A)
    async with start_sidecar(folder, analyzer, engine.url, weights=engine.weights) as sidecar:
        await sidecar.in_phase("Ready")

        engine.weights, engine.start_time = "Qwen/Qwen3-0.6B", engine.start_time + 1

        report = await sidecar.in_phase("WrongModel")
        assert "has loaded Qwen/Qwen3-0.6B, and not /models/scripted" in report.message
        assert (await sidecar.is_ready(), await text_of(sidecar, "one")) == (False, "not_ready")


async def test_other_versions_than_the_pinned_ones_keep_the_pod_unready(folder, analyzer, engine):
    folder.write()
    pins = Versions(vllm="0.28.0", plugin="2.6.3", backend="1.0.0")

    async with start_sidecar(folder, analyzer, engine.url, pins) as sidecar:
        report = await sidecar.in_phase("VersionMismatch")

    assert f"backend is pinned to 1.0.0, but the image has {report.versions.backend}" in report.message
    assert engine.requests == []


@pytest.mark.parametrize(("status", "code", "tries"), [(400, "engine_refused", 1), (500, "quarantined", 3)])
async def test_a_schema_that_the_engine_fails_on_holds_nothing_up(
    folder, analyzer, engine, status, code, tries
):
    folder.write(one=A, two=B)
    engine.scripts["a"] = Refusal(status)

    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        report = await sidecar.settled(folder)

        assert [finding.code for finding in report.schemas["team/one"].findings] == [code]
        assert engine.patterns().count("a") == tries
        assert await text_of(sidecar, "two") == "b"


async def test_a_damaged_shard_stops_a_new_pod_but_not_a_running_one(folder, analyzer, engine, caplog):
    folder.write(one=A)
    async with start_sidecar(folder, analyzer, engine.url) as running:
        await running.settled(folder)

        (folder.path / shard_file("team/one")).write_bytes(b"damaged")
        await running.until(lambda _: "missing or unreadable" in caplog.text)

        async with start_sidecar(folder, analyzer, engine.url) as new:
            # Until it has read the folder, it waits for the index instead.
            report = await new.until(lambda report: shard_file("team/one") in report.message)
            assert report.phase == "WaitingForCatalog"
            assert await text_of(running, "one") == "a"
            folder.write(one=A)
            await new.in_phase("Ready")


def test_the_compilers_archive_runs_with_nothing_installed(tmp_path):
    write_compiler_archive(tmp_path / "compiler.pyz")

    result = subprocess.run(
        [sys.executable, "-I", "-S", tmp_path / "compiler.pyz", "--help"], capture_output=True
    )

    assert b"--backend" in result.stdout, result.stderr


@pytest.fixture
def received(monkeypatch):
    """The digests of the catalogs that a pod has been given. While it warms, its report does not say."""
    digests, load = [], lifecycle.Lifecycle.load
    monkeypatch.setattr(
        lifecycle.Lifecycle, "load", lambda self, new: digests.append(new.digest) or load(self, new)
    )
    return digests


async def test_a_tenant_who_keeps_editing_cannot_keep_a_new_pod_unready(folder, analyzer, engine, received):
    engine.hold("v0")
    folder.write(one=A, churn={"regex": "v0"})
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        for version in range(lifecycle.MAX_CATCH_UPS + 1):
            await engine.receives(f"v{version}")
            engine.hold(f"v{version + 1}")
            folder.write(one=A, churn={"regex": f"v{version + 1}"})
            await sidecar.until(lambda _: folder.catalog.digest in received)
            engine.hold(f"v{version}").set()

        await sidecar.in_phase("Ready")

        assert await text_of(sidecar, "churn") == f"v{lifecycle.MAX_CATCH_UPS}"


async def test_a_loss_that_an_edit_has_waived_is_not_reported_however_late_the_edit(
    folder, analyzer, engine, received
):
    def write(version):
        folder.write(lost=B, **{f"v{version}": {"regex": f"v{version}"}})
        folder.mark_serving()

    engine.scripts["b"] = Refusal(400)
    engine.hold("v0")
    write(0)
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        for version in range(lifecycle.MAX_CATCH_UPS + 1):
            await engine.receives(f"v{version}")
            engine.hold(f"v{version + 1}")
            if version < lifecycle.MAX_CATCH_UPS:
                write(version + 1)
            else:
                folder.mark_serving(may_break=True)
            await sidecar.until(lambda _: folder.catalog.digest in received)
            engine.hold(f"v{version}").set()

        report = await sidecar.until(lambda report: report.phase != "Warming")

        assert report.phase == "Ready"

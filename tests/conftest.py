"""The real parts that the tiers run against. Each installs what it needs on first use."""

import os
from contextlib import ExitStack, contextmanager

import pytest

from hack import engine, javascript, models, running_engine
from hack.control_plane import start_control_plane
from hack.machine import STATE, UnavailableError, locked
from hack.providers import local_cluster
from hack.tools import path_with
from tests.harness.cluster import load_images


@pytest.fixture(scope="session")
def setting_up(pytestconfig):
    """A context that shows the progress of long steps, and skips what this machine cannot run."""

    @contextmanager
    def context():
        try:
            with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
                yield
        except UnavailableError as reason:
            if os.environ.get("CI", "").lower() in ("true", "1"):
                pytest.fail(f"CI must run every tier, but {reason}", pytrace=False)
            pytest.skip(str(reason))

    return context


@pytest.fixture(scope="session")
def engine_python(setting_up):
    with setting_up():
        return engine.engine_python()


@pytest.fixture(scope="session")
def tiny_model(setting_up):
    with setting_up():
        return models.tiny_model()


@pytest.fixture(scope="session")
def smollm_model(setting_up):
    with setting_up():
        return models.smollm_model()


@pytest.fixture(scope="session")
def start_engine(engine_python, tmp_path_factory):
    """`with start_engine(model, structured_outputs) as engine:`"""
    # Shared, so that vLLM inspects a model's class only once.
    cache = {"VLLM_CACHE_ROOT": str(tmp_path_factory.mktemp("vllm"))}

    def start(*arguments, env=None, **options):
        return running_engine.start_engine(*arguments, env=cache | (env or {}), **options)

    return start


@pytest.fixture
def node_project(setting_up, tmp_path, monkeypatch):
    """A folder in which `node` runs TypeScript, with the pinned packages and their programs."""
    with setting_up():
        modules = javascript.node_modules()
        monkeypatch.setenv("PATH", f"{modules / '.bin'}{os.pathsep}{path_with('javascript')}")
    (tmp_path / "node_modules").symlink_to(modules)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    return tmp_path


@pytest.fixture(scope="session")
def control_plane(setting_up, tmp_path_factory):
    with ExitStack() as running:
        with setting_up():
            clients = running.enter_context(start_control_plane(tmp_path_factory.mktemp("control-plane")))
        yield clients


@pytest.fixture(scope="session")
def cluster(setting_up):
    """An empty cluster with `.images` loaded. With KEEP_CLUSTER=1 it is left up, and used again as it is."""
    folder = STATE / "test-cluster"
    with ExitStack() as running:
        with setting_up():
            running.enter_context(locked(folder))
            cluster = local_cluster(folder)
            if not os.environ.get("KEEP_CLUSTER"):
                cluster.down()
                running.callback(cluster.down)
            cluster.up()
            cluster.images = load_images(cluster)
        yield cluster

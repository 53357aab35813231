import pytest

from spyreform.api.deployment import FoundVersions, Versions
from spyreform.engine.flags import reserved_flag
from spyreform.engine.versions import mismatch, unsupported_versions


@pytest.mark.parametrize(
    ("plugin", "vllm", "problem"),
    [
        ("2.6.3", "0.28.0", None),
        ("2.6.3", "0.28.0+empty", None),
        ("2.6.3+ibm.1", "0.28.0", None),
        ("v2.3.1", "v0.24.0", None),
        ("2.3.1", "0.24.0+rhaiv.2", None),
        ("2.5.2", "0.25.1", None),
        ("2.6.1", "0.27.1", None),
        ("2.4.0", "0.25.0", "needs vLLM >=0.24.0,<0.24.1"),
        ("2.6.1", "0.28.0", "needs vLLM >=0.26.0,<0.27.2"),
        ("2.6.3", "0.28.1", "needs vLLM"),
        ("2.3.0", "0.24.0", "older than Spyreform supports. Use an image with 2.3.1 to 2.6.3"),
        ("1.10.0", "0.18.0", "older than"),
        ("2.10.0", "0.40.0", "newer than"),
        ("2.6.3-nightly", "0.28.0", "not a Python package version"),
    ],
)
def test_plugin_and_vllm_must_fit(plugin, vllm, problem):
    found = unsupported_versions(Versions(plugin=plugin, vllm=vllm))

    assert found is None if problem is None else problem in found


def test_a_mismatch_names_what_was_found():
    pins = Versions(plugin="2.6.3", vllm="0.28.0", backend="0.2.3")

    assert mismatch(pins, FoundVersions(plugin="2.6.3", vllm="0.28.0+empty", backend="0.2.3")) is None
    assert mismatch(pins, FoundVersions(vllm="0.28.0", backend="0.2.9")).startswith(
        "plugin is pinned to 2.6.3, but the image has none;"
        " backend is pinned to 0.2.3, but the image has 0.2.9."
    )


@pytest.mark.parametrize(
    "argument", ["--host", "--port=9", "--max_model_len", "--structured-outputs-config.backend=auto", "-tp"]
)
def test_a_reserved_flag_is_known_in_every_spelling(argument):
    assert "may not hold" in reserved_flag(["--seed=1", argument])


@pytest.mark.parametrize(
    ("argument", "meant"),
    [
        ("--max-num-s=2", "--max-num-seqs"),
        ("--structured_outputs.backend=auto", "--structured-outputs-config"),
    ],
)
def test_so_is_its_abbreviation(argument, meant):
    assert f"may not hold {meant}, which" in reserved_flag([argument])


def test_other_flags_pass():
    assert reserved_flag(["--chat-template", "-", "", "--max-num-batched-tokens=128", "-.5"]) is None
    assert (
        reserved_flag(["--config-format", "mistral", "--model-impl=auto", "--chat-template=--host"]) is None
    )

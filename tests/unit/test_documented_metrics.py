"""Metrics are a public contract, so each has its entry in the manual."""

import re

from tests.harness.docs import ROOT


def test_every_metric_is_documented():
    packages = {folder.name for folder in ROOT.glob("*/spyreform_*")}
    sources = [*(ROOT / "operator").rglob("*.py"), *(ROOT / "sidecar").rglob("*.py")]
    names = {name for file in sources for name in re.findall(r'"(spyreform_\w+)"', file.read_text())}
    # prometheus_client adds `_total` to a counter's name.
    documented = set(
        re.findall(r"(?m)^\| `(\w+?)(?:_total)?` \|", (ROOT / "docs/reference/metrics.md").read_text())
    )

    assert {"spyreform_ready", "spyreform_operator_reconciling"} <= names
    assert {name.removesuffix("_total") for name in names - packages} - documented == set()

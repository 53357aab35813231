"""The chart's queries, on what Prometheus scrapes from the real sidecar, engine and operator."""

import asyncio
import json
import re

import pytest
import pytest_asyncio
import yaml

from hack.machine import ROOT
from tests.control_plane.operator_process import OperatorProcess, install_chart
from tests.engine.live.prometheus import running_prometheus, scrape_jobs
from tests.harness.manifests import deployment, schema
from tests.harness.monitoring import EVERYTHING, rendered, rules_in
from tests.harness.namespace import Namespace
from tests.harness.sidecar import CatalogFolder, start_sidecar
from tests.harness.waiting import eventually, eventually_passes

pytestmark = pytest.mark.asyncio(loop_scope="package")

# Any word that is not a function, an operator, or inside a list of labels.
_METRIC = re.compile(r"\b[a-z][\w:]*+(?!\s*\()")
_LABEL_LISTS = re.compile(r"""\{[^}]*\}|\[[^\]]*\]|by \([^)]*\)|"[^"]*"(?=[,)])""")


@pytest_asyncio.fixture(loop_scope="package")
async def sidecar(engine, analyzer, specs, tmp_path_factory):
    """No example has rules, and a series appears only once a rule has had that outcome."""
    outcomes = {"failed": "self == ''", "error": "int(self) > 0"}
    rules = [{"name": name, "rule": rule, "action": "Warn"} for name, rule in outcomes.items()]
    folder = CatalogFolder(tmp_path_factory.mktemp("catalog"))
    folder.write(colour=specs["colour"] | {"validations": rules}, date=specs["date"])
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await sidecar.settled(folder)
        yield sidecar


@pytest.fixture
def operator(control_plane, tmp_path):
    install_chart(control_plane)
    process = OperatorProcess(control_plane, tmp_path)
    process.restart()
    yield process
    process.stop()


@pytest.fixture
def namespace(control_plane, operator):
    namespace = Namespace(control_plane)
    namespace.apply(deployment(), deployment("stuck", engine={"args": ["--port=1"]}), schema("a", regex="a"))
    namespace.until("smd", "stuck", "Stalled")
    yield namespace
    namespace.kubectl("delete", "spyreform", "--all", "--wait=false")


def labels_in(text):
    matched = re.findall(r"(\w+)[=!]~?=?\"", text) + re.findall(r"\$labels\.(\w+)", text)
    return {*matched, *re.findall(r"\w+", " ".join(re.findall(r"by \(([^)]*)\)", text)))}


def assert_exported(query, expression, shown=""):
    metrics = _METRIC.findall(_LABEL_LISTS.sub(" ", expression))
    assert metrics, expression
    for metric in metrics:
        series = query(metric)
        assert series, f"nothing exports {metric}"
    # That label is there only where a scrape does not honour ours.
    assert labels_in(expression + shown) - {"exported_namespace"} <= {
        label for each in metrics for series in query(each) for label in series
    }


async def test_every_query_is_about_what_is_really_exported(
    control_plane, operator, namespace, sidecar, engine, tmp_path
):
    chart = rendered(control_plane, *EVERYTHING)
    dashboard = json.loads(chart["ConfigMap/spyreform-dashboard"]["data"]["spyreform.json"])
    adapter = yaml.safe_load((ROOT / "examples/autoscaler/prometheus-adapter.values").read_bytes())
    assert (await sidecar.complete("colour", engine.model))[0] == 200
    assert (await sidecar.complete("date", engine.model, max_tokens=1))[0] == 422
    assert (await sidecar.complete("date", engine.model, echo=True))[0] == 400
    operators_pod = chart["Deployment/spyreform-operator"]["spec"]["template"]
    jobs = [
        *scrape_jobs(chart["PodMonitor/spyreform-models"], eventually(namespace.pods)[0], sidecar.admin_url),
        *scrape_jobs(chart["PodMonitor/spyreform-operator"], operators_pod, operator.url),
    ]

    def assert_all_answer(query):
        for rule in rules_in(chart["PrometheusRule/spyreform-alerts"]["spec"]):
            assert_exported(query, rule["expr"], rule["annotations"]["description"])
        for target in (target for panel in dashboard["panels"] for target in panel.get("targets", [])):
            expression = re.sub(r"\$\w+", ".*", target["expr"].replace("$__rate_interval", "1m"))
            assert_exported(query, expression)
            # topk leaves out 0 / 0, which is what a share is while nothing happens.
            drawn = query(re.sub(r"^topk\(10, ", "(", expression))
            assert drawn, expression
            # Without keys, a request that names no schema has no tenant.
            legend = set(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")))
            assert any(legend <= each.keys() for each in drawn), expression
        for variable in dashboard["templating"]["list"][1:]:
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            series = query(re.sub(r"\$\w+", ".*", selector))
            assert series and label in series[0]
        assert query(adapter["rules"]["custom"][0]["seriesQuery"])
        assert query(f'spyreform_deployment_stalled{{namespace="{namespace.name}", name="stuck"}}')

    def check():
        with running_prometheus(tmp_path, jobs) as query:

            def all_answer():
                assert_all_answer(query)

            # A rate needs two samples, and a scrape that runs out of time hides its series until the next.
            eventually_passes(all_answer, timeout=60, interval=1)

    # The sidecar answers Prometheus on this loop.
    await asyncio.to_thread(check)

import pytest

from tests.control_plane.admin_client import delete_resources
from tests.control_plane.api_proxy import ApiProxy
from tests.control_plane.kubelet import StandInKubelet
from tests.control_plane.operator_process import OperatorProcess, install_chart
from tests.harness.namespace import Namespace
from tests.harness.other_crds import install_other_crds


@pytest.fixture(scope="session", autouse=True)
def fewer_garbage_collections():
    """The API server, kubectl and Helm are Go programs, which by default spend much of their CPU on these."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GOGC", "400")
        yield


@pytest.fixture(scope="session")
def chart(control_plane):
    install_chart(control_plane)


@pytest.fixture(scope="session")
def other_crds(control_plane):
    install_other_crds(control_plane)


@pytest.fixture(scope="session")
def operator_process(control_plane, chart, tmp_path_factory):
    process = OperatorProcess(control_plane, tmp_path_factory.mktemp("operator"))
    yield process
    process.stop()


@pytest.fixture
def operator(operator_process):
    """The real operator, with the chart's service account. Its log must stay free of errors."""
    operator_process.ensure_default()
    with operator_process.expecting_no_errors():
        yield operator_process


@pytest.fixture
def namespace(control_plane, chart):
    namespace = Namespace(control_plane)
    yield namespace
    namespace.assert_status_invariants()
    delete_resources(namespace)


@pytest.fixture
def kubelet(namespace):
    kubelet = StandInKubelet(namespace)
    yield kubelet
    kubelet.close()


@pytest.fixture
def proxy(control_plane, chart, operator_process):
    proxy, before = ApiProxy(control_plane), len(operator_process.errors())
    yield proxy
    operator_process.kill()
    proxy.close()
    assert [line for line in operator_process.errors()[before:] if "is forbidden" in line] == []

"""Clients that run throughout a test, in a pod of their own."""

from pathlib import Path

from tests.cluster import load
from tests.harness.manifests import schema
from tests.harness.waiting import eventually

LONG = schema("long", regex="[a-z]{200}")
SHORT = schema("short", regex="[a-z]{4}")
ALL_OK = {"stream ok", "whole ok"}


class Clients:
    """By default they call LONG without a pause, so that every fault finds answers under way."""

    def __init__(self, namespace, model, name="long", length=200, pause=0):
        self._namespace = namespace
        self._read = 0
        url = f"{model.url}/v1/completions"
        container = {
            "name": "load",
            "image": namespace.clients.images.spyreform,
            "command": ["python3", "-c", Path(load.__file__).read_text(), url, name, str(length), str(pause)],
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
        security = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
        spec = {"containers": [container], "securityContext": security, "restartPolicy": "Never"}
        namespace.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "load"}, "spec": spec})
        assert self.outcomes() == ALL_OK

    def outcomes(self):
        """Those since the last call, once every client has been served again."""
        now = len(self._lines())

        def served_again():
            lines = self._lines()
            latest = lines[now:][-6:]
            assert (len(latest), set(latest)) == (6, ALL_OK)
            return lines

        lines = eventually(served_again, timeout=300, interval=1)
        outcomes, self._read = set(lines[self._read :]), len(lines)
        return outcomes

    def _lines(self):
        return self._namespace.kubectl("logs", "load", check=False).stdout.splitlines()

"""One namespace of a real API server, changed through kubectl as a user would."""

import json
import uuid

from tests.harness.api_reader import reader_of
from tests.harness.waiting import eventually


class Namespace:
    def __init__(self, clients, name=None):
        self.clients = clients
        self.name = name or f"test-{uuid.uuid4().hex[:8]}"
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.apply(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name, "labels": labels}}
        )

    def kubectl(self, *arguments, **options):
        return self.clients.kubectl(f"--namespace={self.name}", *arguments, **options)

    def apply(self, *manifests):
        text = "\n---\n".join(each if isinstance(each, str) else json.dumps(each) for each in manifests)
        return self.kubectl("apply", "--filename=-", input=f"---\n{text}")

    def refusal(self, manifest):
        """What the API server says against this manifest."""
        result = self.kubectl("apply", "--filename=-", input=json.dumps(manifest), check=False)
        assert result.returncode != 0, "the manifest was accepted"
        return result.stderr

    def patch(self, kind, name, patch, *flags):
        self.kubectl("patch", kind, name, "--type=merge", f"--patch={json.dumps(patch)}", *flags)

    def get(self, kind, name):
        return reader_of(self.clients).get(self.name, kind, name)

    def list(self, kinds, labels="", fields=""):
        reader = reader_of(self.clients)
        query = {"labelSelector": labels, "fieldSelector": fields}
        return [item for kind in kinds.split(",") for item in reader.list(self.name, kind, **query)]

    def pods(self, component="model"):
        labels = f"spyreform.dev/deployment=granite,app.kubernetes.io/component={component}"
        pods = self.list("pods", labels)
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]

    def events(self, reason):
        return [event["message"] for event in self.list("events", fields=f"reason={reason}")]

    def until(self, kind, name, type, reason=None, timeout=30):
        """Waits for a condition to be true of the current spec, and returns the resource."""

        def holds():
            resource = self.get(kind, name)
            found = condition(resource, type)
            assert found.get("status") == "True", resource["status"]
            assert found["observedGeneration"] == resource["metadata"]["generation"], resource["status"]
            assert reason in (None, found["reason"]), resource["status"]
            return resource

        return eventually(holds, timeout=timeout)

    def assert_status_invariants(self):
        """The rules that kstatus, and so Flux, relies on."""
        for resource in self.list("spyreform"):
            status = resource["status"]
            if status["observedGeneration"] == -1:
                assert "conditions" not in status
                continue
            assert status["observedGeneration"] <= resource["metadata"]["generation"]
            assert condition(resource, "Ready")
            true = [each["type"] for each in status["conditions"] if each["status"] == "True"]
            assert len({"Ready", "Reconciling", "Stalled"}.intersection(true)) == 1, status
            for each in status["conditions"]:
                assert each["observedGeneration"] == status["observedGeneration"]
                assert each["message"]


def condition(resource, type):
    return next((each for each in resource["status"].get("conditions", []) if each["type"] == type), {})

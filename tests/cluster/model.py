"""A deployment of the real engine, called through its Service."""

import json
import uuid
from functools import cached_property

from tests.harness.manifests import deployment, merged
from tests.harness.waiting import eventually

START_SECONDS = 600
NAME = "granite"
MULTI_TENANT_NAMESPACES = ("models", "shared")
# The image has vLLM's findings about the models' classes there, which saves a quarter of each start.
FILLED_CACHE = {"name": "VLLM_CACHE_ROOT", "value": "/opt/engine/cache"}


class Model:
    def __init__(self, cluster, namespace):
        self._cluster = cluster
        self._namespace = namespace

    def manifest(self, **changes):
        images = self._cluster.images
        spec = {
            "model": {
                "name": "tiny",
                "source": {"image": {"reference": images.tiny_model}},
                "maxModelLen": 1024,
                "maxNumSeqs": 4,
            },
            "engine": {
                "image": images.engine,
                "versions": {"backend": "0.2.9"},
                "args": ["--enable-log-requests"],
                "env": [FILLED_CACHE],
            },
            "spyre": {"cards": 0},
            "structuredOutputs": {"compileBudgetSeconds": 120},
            # As OpenShift would: a UID that no image knows.
            "podTemplate": {"spec": {"securityContext": {"runAsUser": 1000710000, "runAsGroup": 0}}},
        }
        return deployment(NAME, **merged(spec, changes))

    @cached_property
    def url(self):
        return self._cluster.service_url(self._namespace.name, NAME)

    def wait_until_ready(self):
        return self._namespace.until("smd", NAME, "Ready", timeout=START_SECONDS)

    def pod(self):
        [pod] = eventually(self._namespace.pods)
        return pod

    def restarts(self):
        """Changes if the pod is replaced, or any of its containers restarts."""
        pod = self.pod()
        containers = pod["status"]["initContainerStatuses"] + pod["status"]["containerStatuses"]
        return pod["metadata"]["uid"], {each["name"]: each["restartCount"] for each in containers}

    def has_endpoint(self):
        slices = self._namespace.list("endpointslices", f"kubernetes.io/service-name={NAME}")
        return any(endpoint["conditions"]["ready"] for each in slices for endpoint in each["endpoints"] or [])

    def report(self):
        """The sidecar's, or an empty one while it does not answer."""
        if not (address := self.pod()["status"].get("podIP")):
            return {}
        return json.loads(
            self._cluster.curl("--max-time", "5", f"http://{address}:8002/status", check=False).stdout or "{}"
        )

    def hurry(self):
        """Any change to a pod makes the kubelet refresh its volumes now, and not within 80 s."""
        note = f"test/hurry={uuid.uuid4()}"
        self._namespace.kubectl("annotate", "pod", self.pod()["metadata"]["name"], note, "--overwrite")

    def log(self, container):
        return self._namespace.kubectl("logs", self.pod()["metadata"]["name"], "-c", container).stdout

    def request(self, path, body=None, key=None):
        """The status and the text of the answer."""
        sending = ["--header", "Content-Type: application/json", "--data-binary", "@-"] if body else []
        sending += ["--header", f"Authorization: Bearer {key}"] if key else []
        result = self._cluster.curl(
            "--max-time",
            "120",
            "--write-out",
            "%{http_code}",
            *sending,
            self.url + path,
            input=json.dumps(body),
        )
        return int(result.stdout[-3:]), result.stdout[:-3]

    def chat(self, name, key=None, **fields):
        body = {
            "model": "tiny",
            "messages": [{"role": "user", "content": "Go"}],
            "response_format": {"type": "json_schema", "json_schema": {"name": name}},
            "max_tokens": 200,
        }
        return self.request("/v1/chat/completions", body | fields, key)

    def answer(self, name, key=None, **fields):
        status, text = self.chat(name, key, **fields)
        assert status == 200, text
        return json.loads(text)["choices"][0]["message"]["content"]

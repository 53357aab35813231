"""The Job that tries a new pod template: its images, volumes, Secrets and arguments, with no card."""

from collections.abc import Collection

from spyreform.api.deployment import SpyreModelDeployment
from spyreform.model import digest
from spyreform.preflight import PreflightRequest
from spyreform_operator.builders.metadata import owned
from spyreform_operator.builders.pod import (
    CATALOG_FOLDER,
    COMPILER_ARCHIVE,
    COMPILER_SOCKET,
    SHARED_FOLDER,
    containers_of,
    identity_arguments,
)
from spyreform_operator.builders.rendering import Rendering
from spyreform_operator.kube.resources import JOBS, Object
from spyreform_operator.labels import (
    PREFLIGHT,
    PREFLIGHT_ANNOTATION,
    UPGRADE_ANNOTATION,
    common_labels,
    selector_labels,
)

DEADLINE_SECONDS = 3600
REQUEST_FOLDER = "/etc/spyreform/preflight"
ENGINE_PROBLEM = f"{SHARED_FOLDER}/engine-problem"

# The rest of the model's pod is the same, so that whatever would refuse that pod refuses this one.
NOT_INHERITED_BY_POD = (
    "affinity",
    "hostname",
    "readinessGates",
    "resourceClaims",
    "resources",
    "terminationGracePeriodSeconds",
    "topologySpreadConstraints",
)
NOT_INHERITED_BY_CONTAINER = (
    "args",
    "lifecycle",
    "livenessProbe",
    "ports",
    "readinessProbe",
    "restartPolicy",
    "startupProbe",
)


def preflight_job(
    owner: SpyreModelDeployment, stored: Rendering, rendering: Rendering, request: PreflightRequest
) -> Object:
    """Named after all that it depends on, so that a result is never reused for other inputs."""
    template = {
        "metadata": {
            "labels": common_labels(owner.metadata.name, PREFLIGHT),
            "annotations": {PREFLIGHT_ANNOTATION: request.encode()},
        },
        "spec": _pod_spec(owner.metadata.name, rendering.template, stored.template),
    }
    inputs = f"{owner.metadata.uid} {rendering.template_digest} {template}"
    name = f"{owner.metadata.name[:40]}-preflight-{digest(inputs.encode())}"
    job = owned(JOBS, owner, name, PREFLIGHT)
    job["metadata"]["annotations"] = {UPGRADE_ANNOTATION: _upgrade(rendering, request)}
    return job | {
        "spec": {"backoffLimit": 2, "activeDeadlineSeconds": DEADLINE_SECONDS, "template": template}
    }


def tries_settings(job: Object, rendering: Rendering, request: PreflightRequest) -> bool:
    """Whether the Job tries these very settings, on whichever schemas."""
    return bool(
        job["metadata"].get("annotations", {}).get(UPGRADE_ANNOTATION) == _upgrade(rendering, request)
    )


def request_in(job: Object) -> PreflightRequest:
    return PreflightRequest.decode(job["spec"]["template"]["metadata"]["annotations"][PREFLIGHT_ANNOTATION])


def _upgrade(rendering: Rendering, request: PreflightRequest) -> str:
    return digest(f"{rendering.template_digest} {request.policy.model_dump_json()}".encode())


def _pod_spec(deployment_name: str, template: Object, running: Object) -> Object:
    pod, containers = template["spec"], containers_of(template)
    sidecar, compiler, engine = (
        _without(containers[name], NOT_INHERITED_BY_CONTAINER) for name in ("sidecar", "compiler", "engine")
    )
    write_compiler = sidecar | {
        "name": "write-compiler",
        "command": ["spyreform-preflight", "write-compiler", COMPILER_ARCHIVE],
    }
    program = [f"--program={word}" for word in engine.get("command", [])[:1]]
    dry_run = engine | {
        "command": compiler["command"],
        "args": ["dry-run", f"--problem={ENGINE_PROBLEM}", *program, "--", *containers["engine"]["args"]],
        "resources": compiler["resources"],
        "volumeMounts": [{"name": "shared", "mountPath": SHARED_FOLDER}, *engine["volumeMounts"]],
    }
    preflight = sidecar | {
        "name": "preflight",
        "command": ["spyreform-preflight", "run"],
        "args": [
            f"--request={REQUEST_FOLDER}/request",
            f"--catalog={CATALOG_FOLDER}",
            f"--compiler-socket={COMPILER_SOCKET}",
            f"--engine-problem={ENGINE_PROBLEM}",
            *identity_arguments(template),
            "--result=/dev/termination-log",
        ],
        "volumeMounts": [*sidecar["volumeMounts"], {"name": "request", "mountPath": REQUEST_FOLDER}],
    }
    request = {
        "path": "request",
        "fieldRef": {"fieldPath": f"metadata.annotations['{PREFLIGHT_ANNOTATION}']"},
    }
    # A scheduler for cards is not asked for a pod without any, unless its name is what has to be tried.
    is_proven = pod.get("schedulerName") == running["spec"].get("schedulerName")
    return _without(pod, (*NOT_INHERITED_BY_POD, *(["schedulerName"] if is_proven else []))) | {
        "restartPolicy": "Never",
        "affinity": _affinity(deployment_name, pod),
        "initContainers": [
            *(each for each in pod["initContainers"] if each["name"] != "sidecar"),
            write_compiler,
            compiler | {"restartPolicy": "Always", "args": containers["compiler"]["args"]},
            dry_run,
        ],
        "containers": [preflight],
        "volumes": [*pod["volumes"], {"name": "request", "downwardAPI": {"items": [request]}}],
    }


def _affinity(deployment_name: str, pod: Object) -> Object:
    """Beside a running pod if there is room, since a ReadWriteOnce claim is attached to that node."""
    term = {
        "labelSelector": {"matchLabels": selector_labels(deployment_name)},
        "topologyKey": "kubernetes.io/hostname",
    }
    beside = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": term}]}
    return _without(pod.get("affinity", {}), ("podAntiAffinity",)) | {"podAffinity": beside}


def _without(body: Object, fields: Collection[str]) -> Object:
    return {field: value for field, value in body.items() if field not in fields}

"""The pod: the sidecar in front, the engine on loopback behind it, and the compiler beside them."""

from spyreform.api.deployment import SpyreModelDeploymentSpec
from spyreform.engine.profile import EngineProfile
from spyreform.report import ADMIN_PORT, API_PORT
from spyreform_operator.builders.cards import CardAccess, card_access
from spyreform_operator.builders.catalog import catalog_volume_source
from spyreform_operator.builders.engine_id import engine_id
from spyreform_operator.builders.model import ModelAccess, model_access
from spyreform_operator.builders.overlay import overlaid
from spyreform_operator.builders.parts import CACHE, container, variables
from spyreform_operator.kube.resources import Object
from spyreform_operator.labels import common_labels

ENGINE_PORT = 8001
TORCH_PORT = 12355
ENGINE_URL = f"http://127.0.0.1:{ENGINE_PORT}"
# Compiling a model's graphs for Spyre can take this long.
STARTUP_SECONDS = 20 * 60
SHUTDOWN_SECONDS = 30

CATALOG_FOLDER = "/etc/spyreform/catalog"
KEYS_FOLDER = "/etc/spyreform/keys"
_KEYS_ARGUMENT = f"--keys={KEYS_FOLDER}"
# A flag, so that a sidecar which is too old for tokens fails instead of letting everyone in.
_TOKENS_ARGUMENT = "--service-accounts"
_BACKEND_FLAG = "--backend="
_ENGINE_ID_FLAG = "--engine-id="
_WEIGHTS_FLAG = "--weights="
SHARED_FOLDER = "/run/spyreform"
COMPILER_ARCHIVE = f"{SHARED_FOLDER}/compiler.pyz"
COMPILER_SOCKET = f"{SHARED_FOLDER}/compiler.sock"

# An arbitrary UID has no name, and may have no home to write to. HOME itself holds the card's settings.
ANY_USER_ENVIRONMENT = {
    "USER": "spyreform",
    "XDG_CACHE_HOME": CACHE,
    "VLLM_CACHE_ROOT": f"{CACHE}/vllm",
    "VLLM_CONFIG_ROOT": f"{CACHE}/vllm-config",
}

# Fails if the sidecar reports a hung engine. No answer passes, or a sidecar's crash would restart the engine.
_LIVENESS = f"""\
import http.client, sys
def status(port, path, timeout):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    except (OSError, http.client.HTTPException):
        return None
if status({ENGINE_PORT}, "/health", 10) != 200:
    sys.exit("The engine is not healthy.")
if status({ADMIN_PORT}, "/engine-livez", 3) == 503:
    sys.exit("The engine has stopped generating.")
"""

# The sidecar writes the archive, and starts at the same time.
_RUN_COMPILER = f"""\
import os, sys, time
while not os.path.exists("{COMPILER_ARCHIVE}"):
    time.sleep(0.1)
os.execv(sys.executable, [sys.executable, "{COMPILER_ARCHIVE}", *sys.argv[1:]])
"""


def pod_template(name: str, spec: SpyreModelDeploymentSpec, default_sidecar_image: str) -> Object:
    """Raises OverlayError if `spec.podTemplate` is refused."""
    model, cards = model_access(spec.model), card_access(spec.spyre)
    profile = EngineProfile.of(spec, model.folder)
    # The kubelet stops the sidecar last. The others must outlive its requests, so they wait for it.
    drain = _fetch(f"http://127.0.0.1:{ADMIN_PORT}/drain?seconds={spec.rollout.drain_seconds}")
    containers = [_engine(spec, profile, model, cards), _compiler(spec, profile, model, cards)]
    template = {
        "metadata": {
            "labels": common_labels(name),
            "annotations": {"kubectl.kubernetes.io/default-container": "engine"},
        },
        "spec": {
            "automountServiceAccountToken": False,
            # A Service named vllm would otherwise set VLLM_PORT, which stops vLLM.
            "enableServiceLinks": False,
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "terminationGracePeriodSeconds": spec.rollout.drain_seconds + SHUTDOWN_SECONDS,
            "initContainers": [*model.init_containers, _sidecar(spec, profile, default_sidecar_image)],
            "containers": [each | {"lifecycle": {"preStop": {"exec": drain}}} for each in containers],
            "volumes": [
                {"name": "catalog", **catalog_volume_source(name)},
                {"name": "shared", "emptyDir": {}},
                {"name": "cache", "emptyDir": {}},
                {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "2Gi"}},
                *_keys_volumes(spec),
                *model.volumes,
                *cards.volumes,
            ],
            **cards.pod_spec,
        },
    }
    return overlaid(template, spec.pod_template)


def identity_arguments(pod: Object) -> list[str]:
    """The flags that make the sidecar of a pod or a template ask who calls."""
    return [each for each in _arguments(pod, "sidecar") if each in (_KEYS_ARGUMENT, _TOKENS_ARGUMENT)]


def identifies_callers(pod: Object) -> bool:
    return bool(identity_arguments(pod))


def takes_tokens(pod: Object) -> bool:
    return _TOKENS_ARGUMENT in identity_arguments(pod)


def backend_of(pod: Object) -> str | None:
    return _flag_value(pod, "compiler", _BACKEND_FLAG)


def engine_id_of(pod: Object) -> str | None:
    """None for a pod or a template from the first release."""
    return _flag_value(pod, "sidecar", _ENGINE_ID_FLAG)


def verifies_model(pod: Object) -> bool:
    """A template from the first release names its model by position, and its sidecar checks only the name."""
    return _flag_value(pod, "sidecar", _WEIGHTS_FLAG) is not None


def containers_of(pod: Object) -> dict[str, Object]:
    """By name, init containers included."""
    return {each["name"]: each for each in pod["spec"].get("initContainers", []) + pod["spec"]["containers"]}


def _arguments(pod: Object, container_name: str) -> list[str]:
    return list(containers_of(pod).get(container_name, {}).get("args", []))


def _flag_value(pod: Object, container_name: str, flag: str) -> str | None:
    given = (each for each in _arguments(pod, container_name) if each.startswith(flag))
    return next((each.removeprefix(flag) for each in given), None)


def _engine(
    spec: SpyreModelDeploymentSpec, profile: EngineProfile, model: ModelAccess, cards: CardAccess
) -> Object:
    # The kubelet cannot reach loopback, and asking through the sidecar would tie the engine's life to it.
    health = {"exec": _fetch(f"{ENGINE_URL}/health"), "timeoutSeconds": 10}
    own_env = variables(profile.environment(TORCH_PORT) | cards.environment)
    return container("engine", spec.engine.image) | {
        # By default the image's entrypoint, which sets the cards up before it runs vLLM.
        **({"command": spec.engine.command} if spec.engine.command else {}),
        "args": profile.arguments(ENGINE_PORT),
        "env": _environment(spec, own_env + model.env),
        "resources": cards.resources,
        "volumeMounts": [
            {"name": "cache", "mountPath": CACHE},
            {"name": "shm", "mountPath": "/dev/shm"},
            *model.mounts,
            *cards.mounts,
        ],
        "startupProbe": health | {"periodSeconds": 4, "failureThreshold": STARTUP_SECONDS // 4},
        "livenessProbe": {
            "exec": _python(_LIVENESS),
            "timeoutSeconds": 15,
            "periodSeconds": 20,
            "failureThreshold": 6,
            # Draining an engine that answers nothing would only put off its restart.
            "terminationGracePeriodSeconds": 10,
        },
    }


def _compiler(
    spec: SpyreModelDeploymentSpec, profile: EngineProfile, model: ModelAccess, cards: CardAccess
) -> Object:
    """From the engine's image, because only the engine's own libraries know what they enforce."""
    return container("compiler", spec.engine.image) | {
        **_python(_RUN_COMPILER),
        "args": [
            f"--socket={COMPILER_SOCKET}",
            f"{_BACKEND_FLAG}{spec.structured_outputs.backend}",
            f"--whitespace={spec.structured_outputs.whitespace}",
            "--",
            *profile.arguments(ENGINE_PORT),
        ],
        "env": _environment(spec, variables(cards.environment) + model.env),
        "resources": {"requests": {"cpu": "100m", "memory": "1Gi"}, "limits": {"memory": "4Gi"}},
        "volumeMounts": [
            {"name": "cache", "mountPath": CACHE},
            {"name": "shared", "mountPath": SHARED_FOLDER},
            *model.mounts,
            *cards.mounts,
        ],
    }


def _sidecar(spec: SpyreModelDeploymentSpec, profile: EngineProfile, default_image: str) -> Object:
    def probe(path: str, period: int, failures: int) -> Object:
        request = {"path": path, "port": ADMIN_PORT}
        return {
            "httpGet": request,
            "timeoutSeconds": 5,
            "periodSeconds": period,
            "failureThreshold": failures,
        }

    keyed = spec.tenants.keys_secret_name is not None
    sidecar = container("sidecar", spec.sidecar.image or default_image)
    sidecar["securityContext"]["readOnlyRootFilesystem"] = True
    return sidecar | {
        "restartPolicy": "Always",
        "command": ["spyreform-sidecar"],
        "args": [
            f"--catalog={CATALOG_FOLDER}",
            f"--engine-url={ENGINE_URL}",
            f"--compiler-socket={COMPILER_SOCKET}",
            f"--compiler-archive={COMPILER_ARCHIVE}",
            f"--pins={spec.engine.versions.model_dump_json(exclude_none=True)}",
            f"{_ENGINE_ID_FLAG}{engine_id(spec)}",
            f"--slots={profile.shape.slots}",
            # A flag, so that a sidecar which is too old to check the model fails instead of skipping that.
            f"{_WEIGHTS_FLAG}{profile.weights}",
            *([_KEYS_ARGUMENT] if keyed else []),
            *([_TOKENS_ARGUMENT] if spec.tenants.service_accounts else []),
        ],
        "env": variables({"TMPDIR": SHARED_FOLDER}),
        "ports": [
            {"name": "http", "containerPort": API_PORT},
            {"name": "admin", "containerPort": ADMIN_PORT},
        ],
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "2Gi"}},
        "volumeMounts": [
            {"name": "catalog", "mountPath": CATALOG_FOLDER, "readOnly": True},
            *([{"name": "keys", "mountPath": KEYS_FOLDER, "readOnly": True}] if keyed else []),
            {"name": "shared", "mountPath": SHARED_FOLDER},
        ],
        # No start-up probe: the kubelet would hold the engine back until it passed.
        "readinessProbe": probe("/readyz", period=1, failures=2),
        "livenessProbe": probe("/livez", period=10, failures=6) | {"initialDelaySeconds": 60},
    }


def _keys_volumes(spec: SpyreModelDeploymentSpec) -> list[Object]:
    name = spec.tenants.keys_secret_name
    # Not optional: a pod that waits for a misspelt Secret says so. One that started would refuse everyone.
    return [{"name": "keys", "secret": {"secretName": name}}] if name else []


def _environment(spec: SpyreModelDeploymentSpec, ours: list[Object]) -> list[Object]:
    """The user's variables come last, and replace ours of the same name."""
    given = [variable.to_wire() for variable in spec.engine.env]
    return list({each["name"]: each for each in variables(ANY_USER_ENVIRONMENT) + ours + given}.values())


def _fetch(url: str) -> Object:
    # An opener of its own, so that a proxy set for downloads is not asked for loopback.
    return _python(f"import urllib.request as r; r.build_opener(r.ProxyHandler({{}})).open({url!r})")


def _python(script: str) -> Object:
    return {"command": ["python3", "-I", "-S", "-c", script]}

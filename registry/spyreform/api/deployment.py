"""SpyreModelDeployment: a model served by vLLM on Spyre cards."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field, WithJsonSchema

from spyreform.api.expose import Expose
from spyreform.api.meta import (
    FreeForm,
    LabelSelector,
    Name,
    ObjectMeta,
    Status,
    keyed_by,
    rules,
    validated_by,
)
from spyreform.model import Model

Image = Annotated[str, Field(min_length=1, max_length=512, pattern=r"^\S+$")]
Version = Annotated[str, Field(max_length=64, pattern=r"^v?[0-9]+(\.[0-9]+)+[0-9A-Za-z.+-]*$")]
ModelName = Annotated[str, Field(max_length=253, pattern=r"^[A-Za-z0-9][A-Za-z0-9._/-]*$")]
CountOrPercentage = Annotated[
    int | str,
    WithJsonSchema({"x-kubernetes-int-or-string": True, "minimum": 0, "pattern": "^(100|[1-9]?[0-9])%$"}),
]


class Environment(StrEnum):
    DEVELOPMENT = "development"
    STAGING = "staging"
    PRODUCTION = "production"


class Backend(StrEnum):
    XGRAMMAR = "xgrammar"
    GUIDANCE = "guidance"
    OUTLINES = "outlines"
    LM_FORMAT_ENFORCER = "lm-format-enforcer"


class Architecture(StrEnum):
    AMD64 = "amd64"
    PPC64LE = "ppc64le"
    S390X = "s390x"


class Whitespace(StrEnum):
    COMPACT = "Compact"
    FLEXIBLE = "Flexible"


class InlineSchemas(StrEnum):
    CHECK = "Check"
    DENY = "Deny"
    ALLOW = "Allow"


class SecretKey(Model):
    """One entry of a Secret in the deployment's namespace."""

    name: Name
    """The Secret's name."""
    key: Name = "token"
    """The entry's key."""


class HuggingFaceSource(Model):
    """Download the repository `model.name` from Hugging Face."""

    revision: Name | None = None
    """A commit of the repository, as 40 hex digits. In development it may be a branch, a tag or unset."""
    token: SecretKey | None = None
    """The Secret entry that holds an access token, for a gated or private repository."""
    cache_claim_name: Name | None = None
    """A PersistentVolumeClaim that keeps the download. Without one, every new pod downloads the model."""


class ClaimSource(Model):
    """Read the model from a PersistentVolumeClaim."""

    claim_name: Name
    """The claim's name. It is mounted read-only."""
    path: str = Field(default="", max_length=1024)
    """The model's folder within the volume. Empty means its root."""


class ImageSource(Model):
    """Copy the model out of a container image when the pod starts."""

    reference: Image
    """The image. It needs `cp`, and a numeric user other than root unless the pod sets one."""
    path: str = Field(default="/models", max_length=1024, pattern="^/")
    """The model's folder within the image."""


class ModelSource(Model):
    """Where the weights come from: at most one of these. The default is Hugging Face."""

    model_config = validated_by(
        (
            "[has(self.huggingFace), has(self.persistentVolumeClaim), has(self.image)]"
            ".filter(present, present).size() <= 1",
            "set at most one of huggingFace, persistentVolumeClaim and image",
        )
    )

    hugging_face: HuggingFaceSource | None = None
    persistent_volume_claim: ClaimSource | None = None
    image: ImageSource | None = None


class ServedModel(Model):
    """The model to serve."""

    name: ModelName
    """The name that clients ask for, and the repository when the source is Hugging Face. To rename a model
    that has served, list the old name in aliases."""
    aliases: list[ModelName] = Field(default=[], max_length=16)
    """More names that clients may use. Changing them replaces the pods."""
    source: ModelSource = ModelSource()
    max_model_len: int | None = Field(default=None, ge=1)
    """The most tokens of prompt and answer together. For a model that the plugin lists, the default is the
    longest that it supports on these cards. On the CPU it is 2048."""
    max_num_seqs: int | None = Field(default=None, ge=1)
    """The most requests that decode at once. For a model that the plugin lists, the default is the one that
    goes with maxModelLen. On the CPU it is 4."""


class Versions(Model):
    """What the image must hold. A pod that finds other versions stays unready."""

    vllm: Version
    """The version of vLLM."""
    plugin: Version
    """The version of the Spyre plugin, sendnn-inference: 2.3.1 to 2.6.3, and made for this vLLM."""
    backend: Version | None = None
    """The version of the grammar backend's library. What it enforces changes between patch releases."""


class EnvVar(Model):
    """An environment variable, as in a container."""

    model_config = validated_by(
        ("!has(self.value) || !has(self.valueFrom)", "set value or valueFrom, not both")
    )

    name: Name
    """The variable's name."""
    value: str | None = None
    """The variable's value."""
    value_from: FreeForm | None = None
    """Where to read the value, as in a container's `valueFrom`."""


class Engine(Model):
    """vLLM with the Spyre plugin."""

    image: Image
    """An image whose `python3` imports vLLM, such as Red Hat's. Outside development it needs a digest, or a
    tag other than `latest*`."""
    versions: Versions
    command: list[str] = []
    """The engine's command. Empty means the image's entrypoint. It must pass its arguments on to `vllm serve`
    or to `python3 -m vllm.entrypoints.openai.api_server`."""
    args: list[str] = []
    """More arguments for vLLM. A flag that has a field in this resource is refused."""
    env: list[EnvVar] = Field(default=[], max_length=256)
    """More environment variables, for the engine and for the compiler beside it."""


class Spyre(Model):
    """The cards of each replica."""

    model_config = validated_by(
        (
            "!has(self.resourceClaimTemplateName) || !has(self.resourceName)",
            "cards come from a device plugin (resourceName) or DRA (resourceClaimTemplateName), not both",
        ),
        (
            "self.cards > 0 || !(has(self.resourceName) || has(self.resourceClaimTemplateName)"
            " || has(self.graphCacheClaimName))",
            "with cards: 0 the engine runs on the CPU, and takes no card resource, claim or graph cache",
        ),
        (
            "!has(self.resourceName) || !self.resourceName.matches('_tier[0-9]$')"
            " || self.cards <= 1 || self.cards % 2 == 0",
            "a tier resource takes one card or an even number",
        ),
    )

    architecture: Architecture = Architecture.AMD64
    """The nodes' architecture: amd64 for x86, ppc64le for IBM Power, or s390x for IBM Z. It sets the node
    selector, the engine's variables, and the defaults of resourceName and schedulerName."""
    cards: int = Field(default=1, ge=0, le=64)
    """How many cards, which is also the tensor-parallel size. With 0, the engine runs on the CPU."""
    resource_name: Name | None = None
    """The device plugin's resource. The default is `ibm.com/spyre_vf` on s390x, else `ibm.com/spyre_pf`."""
    scheduler_name: Name | None = None
    """The pods' scheduler. With the device plugin on amd64 and ppc64le the default is `spyre-scheduler`, and
    otherwise Kubernetes' own."""
    resource_claim_template_name: Name | None = None
    """A ResourceClaimTemplate that asks for `cards` cards, to use DRA instead of the device plugin."""
    graph_cache_claim_name: Name | None = None
    """A PersistentVolumeClaim that holds precompiled graphs, or keeps those that the engine compiles. Without
    one, the engine uses the image's own cache."""


# An enum would refuse `auto` before a rule could say why.
NamedBackend = Annotated[
    Backend,
    WithJsonSchema(
        {"type": "string", "maxLength": 32}
        | rules(
            (
                "self != 'auto'",
                "name a backend: with auto, vLLM compiles everything with the backend that its first request"
                " chose, and silently drops what that one cannot enforce",
            ),
            (f"self in {['auto', *map(str, Backend)]}", f"must be one of {', '.join(Backend)}"),
        )
    ),
]


class StructuredOutputs(Model):
    """How constraints are enforced."""

    model_config = validated_by(
        ("!self.enableInReasoning || has(self.reasoningParser)", "enableInReasoning needs a reasoningParser")
    )

    backend: NamedBackend = Backend.XGRAMMAR
    """The grammar backend: xgrammar or guidance. `auto` is refused. So are outlines and lm-format-enforcer,
    which work on no supported engine."""
    disable_fallback: bool = False
    """Reject a schema that the backend cannot fully enforce, instead of serving it as Partial and checking
    the rest after generation. In staging it is always on."""
    whitespace: Whitespace = Whitespace.COMPACT
    """Compact stops a model from spending its tokens on whitespace in JSON; Flexible lets it choose."""
    inline_schemas: InlineSchemas = InlineSchemas.CHECK
    """What happens to a schema that travels in a request: Check compiles it away from the engine first, Deny
    refuses it, and Allow passes it on unseen."""
    compile_budget_seconds: int = Field(default=30, ge=1, le=600)
    """A schema that takes longer than this to compile is rejected before it reaches the engine."""
    grammar_cache_megabytes: int = Field(default=2048, ge=1)
    """The most memory, in MiB, that xgrammar may keep for compiled grammars. The condition GrammarCacheFull
    says when the schemas outgrow it. Changing it replaces the pods."""
    reasoning_parser: Name | None = None
    """vLLM's parser for a reasoning model. The constraint then applies after the reasoning. The granite
    parser never reports its end, and so is refused without enableInReasoning."""
    enable_in_reasoning: bool = False
    """Apply the constraint to the reasoning as well."""
    tool_call_parser: Name | None = None
    """vLLM's parser for tool calls. A request with optional tools and no schema needs one. Forced tools, and
    tools beside a schema, do not."""


class SchemaSelection(Model):
    """Which schemas to serve. The default is every schema in this namespace."""

    selector: LabelSelector = LabelSelector()
    """Selects schemas by their labels."""
    namespace_selector: LabelSelector | None = None
    """Also take schemas from the namespaces with these labels. It needs tenants.serviceAccounts,
    tenants.keysSecretName or tenants.anonymous, and is honoured only if the chart's `multiTenantNamespaces`
    lists this namespace."""


class ServiceAccounts(Model):
    """Take a projected service account token as the identity of its namespace. Adding or removing this
    replaces the pods."""

    audience: str = Field(min_length=1, max_length=253, pattern=r"^[!-~]+$")
    """The audience that a token must have. Choose one that no other service takes, least of all the API
    server. A change restarts nothing, and at once locks out the tokens for the old one."""


class TenantOverride(Model):
    """One tenant's own weight and limits. What is left out is as for the others."""

    namespace: str = Field(min_length=1, max_length=63)
    """The tenant."""
    weight: int = Field(default=1, ge=1, le=1000)
    """Its share of the engine's tokens while tenants compete. Every other tenant has 1."""
    max_schemas: int | None = Field(default=None, ge=1)
    """In place of tenants.maxSchemas."""
    max_catalog_bytes: int | None = Field(default=None, ge=1)
    """In place of tenants.maxCatalogBytes."""
    max_compile_seconds: int | None = Field(default=None, ge=1)
    """In place of tenants.maxCompileSeconds."""
    max_concurrent_requests: int | None = Field(default=None, ge=1)
    """In place of tenants.maxConcurrentRequests."""
    max_queue_seconds: int | None = Field(default=None, ge=1)
    """In place of tenants.maxQueueSeconds."""
    max_tokens_per_minute: int | None = Field(default=None, ge=1)
    """In place of tenants.maxTokensPerMinute."""


class Tenants(Model):
    """A tenant is a namespace. Each limit is for one tenant. A schema that is served
    stays served when a limit is lowered."""

    keys_secret_name: Name | None = None
    """A Secret whose entries are named after namespaces, each with that tenant's API keys, one a line. A key
    works only while its namespace exists and is selected. Editing the Secret restarts nothing; naming another
    replaces the pods."""
    service_accounts: ServiceAccounts | None = None
    anonymous: bool = False
    """Serve several namespaces, or expose the deployment, with no identity. Whoever can reach it may then
    call it, and sees every schema."""
    max_schemas: int = Field(default=5000, ge=1)
    """How many schemas."""
    max_catalog_bytes: int = Field(default=16_000_000, ge=1)
    """The size of all its schemas together, as compact JSON with their descriptions and examples."""
    max_compile_seconds: int = Field(default=600, ge=1)
    """The time that all its schemas together take to compile, which a new pod spends before it is ready."""
    max_concurrent_requests: int = Field(default=1024, ge=1)
    """How many requests at once, on each replica, each counted once for every answer that it asks for. One
    more gets 429. With no identity, a request counts against the namespace of the schema that it names."""
    max_queue_seconds: int = Field(default=60, ge=1)
    """How long a request waits for the engine before it gets 429. That happens only to a tenant which is
    asking for more than its share."""
    max_tokens_per_minute: int | None = Field(default=None, ge=1)
    """Prompt and completion tokens together, on each replica. Past them, requests get 429."""
    overrides: list[TenantOverride] = Field(
        default=[], max_length=1024, json_schema_extra=keyed_by("namespace")
    )
    """Tenants with a weight or limits of their own. Editing them restarts nothing."""


class Rollout(Model):
    """How pods are replaced. The defaults need no spare card, so with one replica a rollout is an outage."""

    model_config = validated_by(
        (
            "!(string(self.maxSurge) in ['0', '0%'] && string(self.maxUnavailable) in ['0', '0%'])",
            "maxSurge and maxUnavailable cannot both be zero",
        )
    )

    max_surge: CountOrPercentage = 0
    """How many extra pods may run during a rollout. Each needs cards of its own."""
    max_unavailable: CountOrPercentage = 1
    """How many replicas may be away during a rollout or a node drain. A drain may always take one."""
    drain_seconds: int = Field(default=120, ge=0, le=3600)
    """How long a terminating pod may take to finish its requests. It is part of the pod, so changing it
    replaces the pods."""
    preflight: bool = True
    """Before pods are replaced, try the new ones' images, volumes, Secrets and arguments, and every serving
    schema, in a Job with no card."""
    allow_broken: list[Annotated[str, Field(min_length=1, max_length=317)]] = []
    """Schemas that a change may stop or weaken, each as `name`, `namespace/name` or `namespace/*`."""


class Sidecar(Model):
    """Spyreform's container in each pod."""

    image: str = Field(default="", max_length=512, pattern=r"^\S*$")
    """Its image. Empty means the operator's own, as of the last change that replaced the pods."""


def _pinned(image: str, unless: str = "false") -> tuple[str, str]:
    return (
        f"self.environment == 'development' || {unless} || self.{image}.contains('@sha256:')"
        f" || (self.{image}.matches(':[^/:]+$') && !self.{image}.matches(':latest[^/:]*$'))",
        f"{image} floats: outside development it needs a digest, or a tag other than latest*",
    )


class SpyreModelDeploymentSpec(Model):
    """The model, its engine and the schemas that it serves."""

    model_config = validated_by(
        _pinned("engine.image"),
        _pinned("sidecar.image", unless="self.sidecar.image == ''"),
        _pinned("model.source.image.reference", unless="!has(self.model.source.image)"),
        (
            "!has(self.expose.host) || has(self.tenants.serviceAccounts) || has(self.tenants.keysSecretName)"
            " || self.tenants.anonymous",
            "expose needs callers to be identified: set tenants.serviceAccounts or tenants.keysSecretName,"
            " or tenants.anonymous to let anyone in",
        ),
    )

    environment: Environment = Environment.PRODUCTION
    """Only development allows floating images and weights, and staging forces disableFallback on."""
    replicas: int = Field(default=1, ge=0, le=10_000)
    """How many pods. Leave it out of the manifest if an autoscaler sets it."""
    model: ServedModel
    engine: Engine
    spyre: Spyre = Spyre()
    structured_outputs: StructuredOutputs = StructuredOutputs()
    schemas: SchemaSelection = SchemaSelection()
    tenants: Tenants = Tenants()
    expose: Expose = Expose()
    rollout: Rollout = Rollout()
    sidecar: Sidecar = Sidecar()
    pod_template: FreeForm = {}
    """A pod template laid over the operator's. Containers (`engine`, `compiler`, and the init container
    `sidecar`), volumes and variables merge by name. Whoever may write this may in effect create pods."""

    @property
    def identifies_callers(self) -> bool:
        return self.tenants.keys_secret_name is not None or self.tenants.service_accounts is not None

    @property
    def fallback_disabled(self) -> bool:
        return self.structured_outputs.disable_fallback or self.environment is Environment.STAGING


class FoundVersions(Model):
    """The versions that a pod found in its engine's image."""

    vllm: str | None = None
    """The version of vLLM."""
    plugin: str | None = None
    """The version of the Spyre plugin."""
    backend: str | None = None
    """The version of the grammar backend's library."""


class SchemaCounts(Model):
    """How far the selected schemas have come."""

    selected: int = 0
    """Schemas that this deployment selects."""
    serving: int = 0
    """Schemas whose current spec is warm on every ready replica."""
    rejected: int = 0
    """Schemas whose current spec is rejected. An earlier revision may still be serving."""


class SpyreModelDeploymentStatus(Status):
    """What is running."""

    replicas: int = 0
    """Pods that exist."""
    ready_replicas: int = 0
    """Pods that have checked their engine and take requests."""
    updated_replicas: int = 0
    """Pods that run the current template."""
    selector: str | None = None
    """The pods' label selector, for autoscalers."""
    url: str | None = None
    """The base URL for OpenAI clients inside the cluster."""
    external_url: str | None = None
    """The base URL outside the cluster, while the deployment is exposed."""
    model: str | None = None
    """The name that callers use. It changes only once the pods of an edit have become ready."""
    backend: str | None = None
    """The grammar backend of those pods."""
    disable_fallback: bool | None = None
    """Whether fallback is off, by the spec or because this is staging."""
    versions: FoundVersions | None = None
    schemas: SchemaCounts | None = None


class SpyreModelDeployment(Model):
    """vLLM on IBM Spyre cards, with pinned versions, serving StructuredSchemas by name."""

    metadata: ObjectMeta
    spec: SpyreModelDeploymentSpec
    status: SpyreModelDeploymentStatus = SpyreModelDeploymentStatus()

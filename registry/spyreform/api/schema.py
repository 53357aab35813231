"""StructuredSchema: a named output format."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from spyreform.api.meta import ObjectMeta, Status, keyed_by, validated_by
from spyreform.findings import Finding
from spyreform.model import Model

MAX_TEXT_LENGTH = 512 * 1024

Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH)]
Example = Annotated[str, Field(max_length=64 * 1024)]
Rule = Annotated[str, Field(min_length=1, max_length=4096)]


class Compatibility(StrEnum):
    FORWARD = "Forward"
    BACKWARD = "Backward"
    FULL = "Full"
    NONE = "None"


class Examples(Model):
    """Output texts that test the schema. Each is run against the validator and the compiled grammar."""

    valid: list[Example] = Field(default=[], max_length=64)
    """Outputs that the schema must allow."""
    invalid: list[Example] = Field(default=[], max_length=64)
    """Outputs that the schema must forbid."""


class RuleAction(StrEnum):
    DENY = "Deny"
    WARN = "Warn"


class Validation(Model):
    """A rule that an answer must meet, beyond its shape."""

    name: str = Field(max_length=63, pattern=r"^[A-Za-z0-9][-A-Za-z0-9_.]*$")
    """What errors, headers and metrics call the rule."""
    rule: Rule
    """A CEL expression that is true of a right answer. `self` is the parsed answer, or its text if the
    constraint is not a JSON Schema."""
    message: str = Field(default="", max_length=512)
    """What the model and the caller are told if the rule fails. The default is the rule itself."""
    action: RuleAction = RuleAction.DENY
    """Deny: the answer is retried, and then refused. Warn: it is delivered, and the rule is named in the
    header X-Spyreform-Warnings."""


class Message(Model):
    """One message of a conversation."""

    role: Literal["system", "user", "assistant"]
    """Who says it."""
    content: Example
    """What is said."""


class Case(Model):
    """A prompt, and what a right answer to it has."""

    model_config = validated_by(
        ("has(self.prompt) != has(self.messages)", "set exactly one of prompt and messages"),
        ("has(self.expect) || (has(self.assert) && size(self.assert) > 0)", "set expect, assert or both"),
    )

    name: str = Field(min_length=1, max_length=128)
    """What reports and status call the case."""
    prompt: Example | None = None
    """What the user says."""
    messages: list[Message] | None = Field(default=None, min_length=1, max_length=64)
    """A whole conversation, in place of prompt."""
    expect: Example | None = None
    """The fields that the answer must have, as text in JSON or YAML 1.2. Other fields are free. If the
    constraint is not a JSON Schema, it is the answer's whole text."""
    assertions: list[Rule] = Field(default=[], max_length=16, alias="assert")
    """CEL expressions that must all be true of the answer, which is `self`."""


class Evaluation(Model):
    """Cases that the model must pass before an edit is served, and before a new model or engine serves."""

    min_pass_percent: float = Field(default=100, ge=0, le=100)
    """The share of the cases that must pass."""
    cases: list[Case] = Field(default=[], max_length=200, json_schema_extra=keyed_by("name"))
    """They run at temperature 0. Together they may have 131,072 bytes."""


class Generation(Model):
    """Defaults for requests that name this schema."""

    model_config = validated_by(
        (
            "!has(self.maxTokens) || !has(self.retryMaxTokens) || self.retryMaxTokens >= self.maxTokens",
            "retryMaxTokens must be at least maxTokens. Raise it, or remove it",
        )
    )

    max_tokens: int | None = Field(default=None, ge=1)
    """The token limit of a request that gives none."""
    retry_max_tokens: int | None = Field(default=None, ge=1)
    """The token limit of each further attempt. A truncated answer is retried only if this is higher than the
    limit that it reached. A client's own limit wins."""
    max_attempts: int = Field(default=2, ge=1, le=5)
    """How often the model may try. Each further attempt shows it its answer, and what was wrong with it."""
    describe_in_prompt: bool = False
    """Tell the model the shape and the description in the prompt. A grammar alone tells it neither."""


class StructuredSchemaSpec(Model):
    """The output format: exactly one of jsonSchema, regex, choice, grammar and structuralTag."""

    model_config = validated_by(
        (
            "[has(self.jsonSchema), has(self.regex), has(self.choice), has(self.grammar),"
            " has(self.structuralTag)].exists_one(present, present)",
            "set exactly one of jsonSchema, regex, choice, grammar and structuralTag",
        )
    )

    description: str = Field(default="", max_length=4096)
    """What the output is for. Callers see it in GET /v1/schemas."""
    json_schema: Text | None = None
    """A JSON Schema, as text in JSON or YAML 1.2: write `jsonSchema: |`. It is text because the API server
    would sort an object's keys, and the order of properties is the order of generation."""
    regex: Text | None = None
    """A regular expression that the whole output matches. Line breaks at its end are dropped."""
    choice: list[Annotated[str, Field(min_length=1, max_length=4096)]] | None = Field(
        default=None, min_length=1, max_length=20_000
    )
    """The output is exactly one of these texts."""
    grammar: Text | None = None
    """A context-free grammar, in EBNF (GBNF) or Lark."""
    structural_tag: Text | None = None
    """A vLLM structural tag, as text in JSON or YAML 1.2: free text with constrained parts."""
    compatibility: Compatibility = Compatibility.FORWARD
    """What an edit must keep. Forward: every new output is valid under the last revision served, which
    protects existing clients. Backward: every old output is valid under the new revision. Full: both."""
    tolerant_clients: bool = False
    """Clients ignore fields that they do not know, so adding one is compatible."""
    validations: list[Validation] = Field(default=[], max_length=64, json_schema_extra=keyed_by("name"))
    """Business rules. Those that deny are part of the revision."""
    examples: Examples = Examples()
    generation: Generation = Generation()
    evaluation: Evaluation = Evaluation()
    deprecated: str = Field(default="", max_length=512)
    """A message for callers, such as what to use instead. The schema is still served, and answers carry the
    message in a header."""


class Enforcement(StrEnum):
    FULL = "Full"
    PARTIAL = "Partial"


class SchemaState(StrEnum):
    WARMING = "Warming"
    SERVING = "Serving"
    REJECTED = "Rejected"


class FailedCase(Model):
    """A case that the model did not pass."""

    number: int
    """Its place among the spec's cases, from 1."""
    name: str = ""
    """Its name."""
    reason: str
    """What was wrong, without any value. `spyreform eval --send inline` shows the values."""


class EvaluationResult(Model):
    """One run of a spec's cases, which every replica with the same model and engine acts on."""

    version: str
    """A digest of the spec."""
    engine: str
    """A digest of the deployment's settings that can change an answer."""
    cases: int
    """How many cases ran."""
    passed: int
    """How many of them passed."""
    failed: list[FailedCase] = []
    """The first 20 that did not."""


class DeploymentVerdict(Model):
    """What one deployment made of the schema."""

    namespace: str
    """The deployment's namespace."""
    name: str
    """The deployment's name."""
    uid: str
    """The deployment's UID: one that is deleted and made again has to check the schema again."""
    url: str | None = None
    """The base URL for OpenAI clients inside the cluster."""
    external_url: str | None = None
    """The base URL outside the cluster, while the deployment is exposed."""
    model: str | None = None
    """The model's name. To call the schema, ask for the model `MODEL:NAME`."""
    backend: str | None = None
    """The grammar backend, which `spyreform check --backend` takes."""
    state: SchemaState
    """How far the current spec has come: Warming, Serving or Rejected."""
    serving_revision: str | None = None
    """The revision that callers get. After a rejected edit, it is the last good one."""
    unavailable: bool | None = None
    """True if the deployment is scaled to zero, or has had no ready replica for two minutes."""
    enforcement: Enforcement | None = None
    """Full: every keyword is enforced while decoding. Partial: some are only checked afterwards."""
    findings: list[Finding] = []
    """The most important findings about the current spec on this deployment."""
    evaluations: list[EvaluationResult] | None = None
    """The results for the current spec and the last good one, on each model that runs or is asked for."""


class StructuredSchemaStatus(Status):
    """Where the schema is served."""

    revision: str | None = None
    """A digest of the constraint and of the rules that deny. It depends on the order of keys, but not on
    layout or on JSON or YAML."""
    findings: list[Finding] = []
    """What holds for every deployment: a spec that cannot be read, and how an edit affects clients."""
    deployments: list[DeploymentVerdict] = []
    """One entry for each deployment that selects the schema."""


class StructuredSchema(Model):
    """An output format that model deployments compile, warm and serve by name."""

    metadata: ObjectMeta
    spec: StructuredSchemaSpec
    status: StructuredSchemaStatus = StructuredSchemaStatus()

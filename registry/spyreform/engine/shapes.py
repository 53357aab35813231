"""The shapes that the Spyre plugin supports for each model, as its `model_configs.yaml` lists them.

Here a model is known by its name. The compiler asks the plugin itself, which knows one by its configuration.
"""

from typing import NamedTuple

from spyreform.api.deployment import Architecture, SpyreModelDeploymentSpec


class Shape(NamedTuple):
    """A card runs graphs that were compiled for one shape. None leaves a value to vLLM."""

    cards: int
    max_model_len: int | None
    max_num_seqs: int | None

    def __str__(self) -> str:
        given = zip(("cards", "maxModelLen", "maxNumSeqs"), self, strict=True)
        return "{" + ", ".join(f"{field}: {value}" for field, value in given if value) + "}"

    @property
    def slots(self) -> int:
        """How many answers the engine writes at once."""
        return self.max_num_seqs or LARGEST_BATCH

    def admits(self, other: "Shape") -> bool:
        return all(mine in (None, theirs) for mine, theirs in zip(self, other, strict=True))

    def filled_from(self, other: "Shape") -> "Shape":
        return Shape(
            self.cards, self.max_model_len or other.max_model_len, self.max_num_seqs or other.max_num_seqs
        )


# vLLM's own defaults would take many gigabytes of memory.
CPU_SHAPE = Shape(0, 2048, 4)
# The plugin lowers anything larger to this, without failing.
_LONGEST_CONTEXT, LARGEST_BATCH = 32768, 32

# The longest context comes first, and is the default: fewer slots only make callers wait.
_FOUR_CARDS = Shape(4, 32768, 32)
_GRANITE_8B = (Shape(1, 8192, 4), Shape(1, 3072, 16), Shape(2, 8192, 4), _FOUR_CARDS)
_OTHER_8B = (Shape(1, 3072, 16), _FOUR_CARDS, Shape(4, 16384, 4))
_MINISTRAL = (Shape(1, 4096, 32), _FOUR_CARDS)
_MISTRAL_SMALL = "mistral-small-3.2-24b-instruct-2506"
_SHAPES = {
    "granite-3.3-8b-instruct": _GRANITE_8B,
    "granite-3.3-8b-instruct-fp8": _OTHER_8B,
    "granite-4-8b-dense": _GRANITE_8B,
    "granite-4-8b-dense-fp8": _OTHER_8B,
    "granite-4-8b-dense-hybrid": _GRANITE_8B,
    "granite-4.1-8b": _GRANITE_8B,
    "granite-4.1-8b-fp8": _OTHER_8B,
    "granite-4.1-30b": (_FOUR_CARDS,),
    "granite-4.2-8b": _GRANITE_8B,
    "granite-4.2-8b-fp8": _OTHER_8B,
    "granite-vision-3.3-2b": (Shape(1, 8192, 16), Shape(2, 16384, 16), _FOUR_CARDS),
    "llama-3.1-8b-instruct": _OTHER_8B,
    "ministral-3-8b-instruct-2512-bf16": _MINISTRAL,
    "ministral-3-14b-instruct-2512-bf16": _MINISTRAL,
    _MISTRAL_SMALL: (Shape(2, 8192, 32), _FOUR_CARDS),
    "swa-20b": (_FOUR_CARDS,),
}


def listed_shapes(model_name: str) -> tuple[Shape, ...]:
    """Empty for a model that is not known by this name."""
    return _SHAPES.get(_repository(model_name), ())


def shape_of(spec: SpyreModelDeploymentSpec) -> Shape:
    """What the spec asks for, completed from a listed shape if one agrees with it."""
    asked = _asked_for(spec)
    if not asked.cards:
        return asked.filled_from(CPU_SHAPE)
    return next(filter(asked.admits, listed_shapes(spec.model.name)), asked)


def unsupported_shape(spec: SpyreModelDeploymentSpec) -> str | None:
    """Why the plugin does not support this shape, where the spec alone shows it."""
    asked, name = _asked_for(spec), spec.model.name
    variables = {each.name: each.value for each in spec.engine.env}
    if not asked.cards or "SENDNN_INFERENCE_MODEL_CONFIG_FILE" in variables:
        return None
    if variables.get("SENDNN_INFERENCE_REQUIRE_KNOWN_CONFIG") != "0":
        if (_repository(name), spec.spyre.architecture) == (_MISTRAL_SMALL, Architecture.S390X):
            return f"The plugin does not support {name} on s390x. Choose another model or architecture."
        if (listed := listed_shapes(name)) and not any(map(asked.admits, listed)):
            return (
                f"The plugin does not support {name} with {asked}. Set spyre.cards, model.maxModelLen and"
                f" model.maxNumSeqs to one of {', '.join(map(str, listed))}."
            )
    if (asked.max_model_len or 0) > _LONGEST_CONTEXT or (asked.max_num_seqs or 0) > LARGEST_BATCH:
        return (
            f"The plugin supports no model with {asked}. Set model.maxModelLen to at most {_LONGEST_CONTEXT},"
            f" and model.maxNumSeqs to at most {LARGEST_BATCH}."
        )
    return None


def _asked_for(spec: SpyreModelDeploymentSpec) -> Shape:
    return Shape(spec.spyre.cards, spec.model.max_model_len, spec.model.max_num_seqs)


def _repository(model_name: str) -> str:
    """Without its owner, so that a mirror or a copy on a volume is known too."""
    return model_name.rpartition("/")[2].lower()

"""Names a model and its engine, so that pods which would give the same answers share one evaluation."""

import json
from typing import Any

from spyreform.api.deployment import SpyreModelDeploymentSpec
from spyreform.model import digest

_DECIDES_ANSWERS: dict[str, Any] = {
    "model": {"name", "source", "max_model_len"},
    "engine": True,
    "spyre": {"architecture", "cards"},
    "structured_outputs": {"backend", "whitespace", "reasoning_parser", "enable_in_reasoning"},
    "pod_template": {"spec"},  # It can give the engine other variables, or other weights in a volume.
}


def engine_id(spec: SpyreModelDeploymentSpec) -> str:
    # Without defaults, so that a field added in a later release changes no id.
    given = spec.model_dump(mode="json", include=_DECIDES_ANSWERS, exclude_defaults=True)
    return digest(
        json.dumps({name: value for name, value in given.items() if value}, sort_keys=True).encode()
    )

"""What the policy allows one tenant."""

from dataclasses import dataclass
from typing import Self

from spyreform.api.deployment import TenantOverride, Tenants
from spyreform.verdict import Policy

_NO_OVERRIDE = TenantOverride(namespace="default")


@dataclass(frozen=True, slots=True)
class TenantLimits:
    weight: int
    max_compile_seconds: int | None
    max_concurrent_requests: int
    max_queue_seconds: int
    max_tokens_per_minute: int
    """0 if it has no budget."""

    @classmethod
    def of(cls, policy: Policy, own: TenantOverride = _NO_OVERRIDE) -> Self:
        return cls(
            own.weight,
            own.max_compile_seconds or policy.max_compile_seconds,
            # A catalog that was written before this limit had a default has none.
            own.max_concurrent_requests
            or policy.max_concurrent_requests
            or Tenants().max_concurrent_requests,
            own.max_queue_seconds or policy.max_queue_seconds,
            own.max_tokens_per_minute or policy.max_tokens_per_minute or 0,
        )

"""Decides what a deployment's catalog says about service account tokens."""

from collections.abc import Iterable

from spyreform.api.deployment import SpyreModelDeployment
from spyreform.token_trust import TokenTrust
from spyreform_operator.cluster_cache import CachedNamespace
from spyreform_operator.conditions import ActiveCondition, Reason, stalled
from spyreform_operator.context import ReconcileContext
from spyreform_operator.deployments.transition import Transition
from spyreform_operator.kube.resources import NAMESPACES, Key

_FIX = "The API server needs an https URL as its service account issuer, and the operator the chart's roles."


class TokenTrustSource:
    """For one deployment."""

    def __init__(self, context: ReconcileContext) -> None:
        self._context = context
        self._home: CachedNamespace | None = None

    async def next_trust(
        self,
        owner: SpyreModelDeployment,
        stored: TokenTrust | None,
        tenants: Iterable[str],
        transition: Transition,
    ) -> TokenTrust | None:
        if accounts := owner.spec.tenants.service_accounts:
            audience = accounts.audience
        elif stored and transition.takes_tokens:
            # The edit that removes them may yet be held back or undone, and these pods may have no keys.
            audience = stored.audience
        else:
            return None
        created = {}
        for tenant in sorted(tenants):
            if namespace := await self._namespace(owner, tenant):
                created[tenant] = namespace.created
            elif stored and tenant in stored.tenants:
                created[tenant] = stored.tenants[tenant]
        issuer = await self._context.issuer.current() or (stored.issuer if stored else None)
        return TokenTrust(audience=audience, issuer=issuer, tenants=created)

    async def _namespace(self, owner: SpyreModelDeployment, name: str) -> CachedNamespace | None:
        cached = self._context.cache.namespaces.get(Key("", name))
        if cached or name != owner.metadata.namespace:
            return cached
        # Without tenants, namespaces are not watched. One read is enough: a deployment cannot outlive it.
        if self._home is None and (body := await self._context.client.get(NAMESPACES, Key("", name))):
            self._home = CachedNamespace.of(body)
        return self._home


def signing_keys_condition(trust: TokenTrust | None, problem: str | None) -> ActiveCondition | None:
    """Stalled if the pods can verify no token, and advice if they would miss a rotation."""
    if trust is None or (trust.issuer and not problem):
        return None
    if trust.issuer is None:
        message = f"No token can be verified without the cluster's signing keys. {problem} {_FIX}"
        return stalled(Reason.SIGNING_KEYS_UNREADABLE, message)
    message = (
        f"The pods keep the signing keys that were read last, and would miss a rotation. {problem} {_FIX}"
    )
    return ActiveCondition("SigningKeysStale", Reason.SIGNING_KEYS_UNREADABLE, message)

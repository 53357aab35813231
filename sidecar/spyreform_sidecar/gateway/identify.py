"""Finds a request's tenant by its service account token or its API key."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from spyreform.access import Access
from spyreform_sidecar.gateway.context import RequestContext
from spyreform_sidecar.gateway.credentials.keys import ApiKeys
from spyreform_sidecar.gateway.credentials.tokens import ServiceAccountTokens, is_token
from spyreform_sidecar.gateway.errors import ApiError


@dataclass(frozen=True)
class Identities:
    """The kinds of credential that a pod takes: either, or both."""

    keys: ApiKeys | None = None
    tokens: ServiceAccountTokens | None = None

    @classmethod
    async def load(cls, keys_folder: Path | None, *, service_accounts: bool) -> Self | None:
        """None if callers need no identity."""
        keys = ApiKeys(keys_folder) if keys_folder else None
        if keys:
            await keys.reload()
        tokens = ServiceAccountTokens() if service_accounts else None
        return cls(keys, tokens) if keys or tokens else None

    def admit(self, access: Access | None) -> None:
        """Takes in the catalog's word on who is a tenant."""
        if self.keys:
            self.keys.access = access
        if self.tokens:
            self.tokens.trust(access.tokens if access else None)

    @property
    def key_counts(self) -> dict[str, int]:
        """For each tenant that can be identified, how many keys it has."""
        counts = dict.fromkeys(self.tokens.tenants if self.tokens else (), 0)
        return counts | dict(self.keys.counts if self.keys else {})

    def knows(self, tenant: str) -> bool:
        return any((self.keys and tenant in self.keys.counts, self.tokens and tenant in self.tokens.tenants))

    def tenant(self, presented: Iterable[bytes]) -> str:
        """Raises ApiError. A second credential may be a stranger's: a proxy can add one of its own."""
        tenants, refusal = set(), None
        for credential in presented:
            try:
                if tenant := self._holder(credential):
                    tenants.add(tenant)
            except ApiError as error:
                refusal = error
        if len(tenants) == 1:
            return tenants.pop()
        if tenants:
            raise ApiError(
                401, "invalid_api_key", "The request has the credentials of two tenants. Send one."
            )
        raise refusal or self._unknown()

    def _holder(self, credential: bytes) -> str | None:
        if self.tokens and (tenant := self.tokens.known_tenant(credential)):
            return tenant
        # Before a token is verified, since a key may look like one.
        if self.keys and (tenant := self.keys.tenant(credential)):
            return tenant
        return self.tokens.verify(credential) if self.tokens and is_token(credential) else None

    def _unknown(self) -> ApiError:
        if not self.tokens:
            message = (
                "The API key is missing or unknown. Send one as `Authorization: Bearer KEY` or `x-api-key`."
            )
            return ApiError(401, "invalid_api_key", message)
        wanted = "service account token or known API key" if self.keys else "service account token"
        message = f"The request has no {wanted}. Send one as `Authorization: Bearer TOKEN` or `x-api-key`."
        return ApiError(401, "invalid_api_key", message)


def identify(context: RequestContext, identities: Identities) -> None:
    """Raises ApiError. OpenAI's clients send a bearer token, and Anthropic's a header of their own."""
    headers = context.exchange.request_headers
    scheme, _, token = headers.get("authorization", "").partition(" ")
    presented = [token.strip()] if scheme.lower() == "bearer" else []
    if key := headers.get("x-api-key"):
        presented.append(key)
    context.belongs_to(identities.tenant([each.encode(errors="surrogateescape") for each in presented]))
    context.authenticated = True

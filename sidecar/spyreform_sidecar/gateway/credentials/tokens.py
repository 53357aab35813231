"""Finds the tenant of a service account's token, with nothing but what the catalog holds."""

import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import jwt

from spyreform.token_trust import TokenTrust
from spyreform_sidecar.gateway.credentials.algorithms import register_algorithms, verifying_key
from spyreform_sidecar.gateway.errors import ApiError

logger = logging.getLogger(__name__)

MAX_TOKEN_BYTES = 4096
MAX_CACHED_TOKENS = 8192
# A node's clock may be behind the API server's, and a new pod calls at once.
CLOCK_SKEW_SECONDS = 60


class _Key(NamedTuple):
    algorithm: str
    der: bytes


class _Verified(NamedTuple):
    tenant: str
    expires: float


def is_token(credential: bytes) -> bool:
    """Whether it has the form of a JWT, whose first part is a JSON object in base64."""
    return credential.startswith(b"eyJ") and credential.count(b".") == 2


class ServiceAccountTokens:
    def __init__(self, clock: Callable[[], float] = time.time, cache_size: int = MAX_CACHED_TOKENS) -> None:
        register_algorithms()
        self._clock = clock
        self._cache_size = cache_size
        self._trust: TokenTrust | None = None
        self._keys: dict[str, _Key] = {}
        self._verified: OrderedDict[bytes, _Verified] = OrderedDict()

    @property
    def tenants(self) -> Collection[str]:
        return self._trust.tenants if self._trust else ()

    @property
    def has_signing_keys(self) -> bool:
        return bool(self._keys)

    def trust(self, trust: TokenTrust | None) -> None:
        if trust != self._trust:
            self._trust, self._keys = trust, _usable_keys(trust)
            self._verified.clear()

    def known_tenant(self, credential: bytes) -> str | None:
        """The tenant, if this is a token that has been verified and still holds."""
        known = self._verified.get(credential)
        return known.tenant if known and self._clock() < known.expires else None

    def verify(self, token: bytes) -> str:
        """The tenant. Raises ApiError, which says nothing of any namespace but the token's own."""
        if not (self._trust and self._trust.issuer and self._keys):
            message = (
                "No token can be verified, because this pod has not been given the cluster's signing keys."
            )
            raise ApiError(401, "invalid_token", message)
        claims = self._signed_claims(token, self._trust.issuer.url, self._trust.audience)
        match claims:
            case {"kubernetes.io": {"namespace": str(tenant)}, "iat": int(issued), "exp": int(expires)}:
                created = self._trust.tenants.get(tenant)
            case _:
                raise ApiError(401, "invalid_token", "The token is not that of a service account.")
        # Not left to PyJWT, whose leeway for a token that is too new would also prolong an old one.
        if self._clock() >= expires:
            message = "The token has expired. Read its file again for each request: the kubelet renews it."
            raise ApiError(401, "invalid_token", message)
        if created is None:
            raise ApiError(401, "invalid_token", "The token's namespace is not a tenant of this deployment.")
        if issued < created:
            message = "The token is older than its namespace, which has been deleted and made again."
            raise ApiError(401, "invalid_token", message)
        if len(self._verified) >= self._cache_size:
            self._verified.popitem(last=False)
        self._verified[token] = _Verified(tenant, expires)
        return tenant

    def _signed_claims(self, token: bytes, issuer: str, audience: str) -> dict[str, Any]:
        if len(token) > MAX_TOKEN_BYTES:
            raise ApiError(401, "invalid_token", "The token is too long to be that of a service account.")
        try:
            if key := self._keys.get(jwt.get_unverified_header(token).get("kid", "")):
                return jwt.decode(
                    token,
                    key.der,
                    algorithms=[key.algorithm],
                    issuer=issuer,
                    audience=audience,
                    leeway=CLOCK_SKEW_SECONDS,
                    options={"verify_exp": False},
                )
            # Only to say which of the two is wrong.
            jwt.decode(token, issuer=issuer, options={"verify_signature": False, "verify_iss": True})
        except jwt.InvalidIssuerError:
            raise ApiError(401, "invalid_token", "The token is from another issuer.") from None
        except jwt.InvalidAudienceError:
            message = f"The token is for another audience. Project one for `{audience}`."
            raise ApiError(401, "invalid_token", message) from None
        except jwt.ImmatureSignatureError:
            message = "The token is not valid yet. The node's clock may be behind."
            raise ApiError(401, "invalid_token", message) from None
        except (jwt.InvalidSignatureError, jwt.InvalidAlgorithmError):
            raise ApiError(401, "invalid_token", "The token's signature is wrong.") from None
        # The last three are for JSON that is deep, or has odd values for its claims.
        except (jwt.PyJWTError, RecursionError, TypeError, OverflowError):
            raise ApiError(401, "invalid_token", "The token is malformed.") from None
        raise ApiError(
            401, "invalid_token", "The token's signing key is not one that this cluster publishes."
        )


def _usable_keys(trust: TokenTrust | None) -> dict[str, _Key]:
    keys = {}
    for key in trust.issuer.keys if trust and trust.issuer else ():
        try:
            keys[key.kid] = _Key(key.alg, verifying_key(key))
        except ValueError as error:
            logger.warning("Ignored a signing key", extra={"kid": key.kid, "cause": str(error)})
    if not keys:
        logger.warning("There are no signing keys, so no token gets in")
    return keys

"""Follows the name and the keys with which the API server signs service account tokens."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from typing import NoReturn

from spyreform.token_trust import Issuer
from spyreform_operator.kube.client import UNREACHABLE, KubeApiError, KubeClient

logger = logging.getLogger(__name__)

DISCOVERY_PATH = "/.well-known/openid-configuration"
# Not the document's `jwks_uri`, which may lead out of the cluster.
KEYS_PATH = "/openid/v1/jwks"
# These two documents cannot be watched.
POLL_SECONDS = 10


class IssuerReader:
    """Reads nothing until a deployment takes tokens."""

    def __init__(self, client: KubeClient) -> None:
        self.problem: str | None = None
        """Why the last attempt gave no keys."""
        self._client = client
        self._issuer: Issuer | None = None

    async def current(self) -> Issuer | None:
        """The last one that could be read."""
        if not (self._issuer or self.problem):
            await self._read()
        return self._issuer

    async def follow(self, is_wanted: Callable[[], bool], on_change: Callable[[], None]) -> NoReturn:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if not is_wanted():
                self._issuer = self.problem = None
                continue
            before = self._issuer, self.problem
            # An outage of the whole API server is the syncer's to report.
            with contextlib.suppress(*UNREACHABLE):
                await self._read()
            if (self._issuer, self.problem) != before:
                on_change()

    async def _read(self) -> None:
        try:
            discovery = await self._client.document(DISCOVERY_PATH)
            keys = (await self._client.document(KEYS_PATH)).get("keys")
            issuer = Issuer.model_validate({"url": discovery.get("issuer"), "keys": keys})
        except KubeApiError as error:
            problem = f"The API server answers {error.status}: {str(error).rstrip('.')}."
        except ValueError:
            problem = "The API server's answer is not an issuer with a set of keys."
        else:
            if issuer.keys:
                # Each of several API servers may list them in another order.
                ordered = sorted(issuer.keys, key=lambda key: key.kid)
                self._issuer, self.problem = Issuer(url=issuer.url, keys=ordered), None
                return
            problem = "The API server publishes none."
        if problem != self.problem:
            logger.warning("Cannot read the keys that sign service account tokens", extra={"cause": problem})
        self.problem = problem

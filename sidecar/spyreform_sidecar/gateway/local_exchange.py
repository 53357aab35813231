"""A request of the sidecar's own, whose answer is kept in place of being sent."""

import json

from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.errors import ApiError, engine_failed
from spyreform_sidecar.gateway.exchange import Exchange


class LocalExchange(Exchange):
    def __init__(self) -> None:
        super().__init__({})
        self._body = b""

    async def write_at_once(self, data: bytes) -> None:
        self._body += data

    def answer(self) -> Json:
        """Raises ApiError if the engine's own error was passed on."""
        if self.status == 200:
            answer: Json = json.loads(self._body)
            return answer
        if self.status in range(400, 500):
            raise ApiError(400, "engine_refused", self._body.decode(errors="replace"))
        raise engine_failed(f"answered with {self.status}")

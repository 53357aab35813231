"""Writes status when it has changed, and an Event when a resource stalls or recovers."""

import logging
import time
from datetime import UTC, datetime
from typing import Any, Literal

from spyreform.api.meta import Condition, ObjectMeta, Status
from spyreform_operator.conditions import shorten, timestamp
from spyreform_operator.kube.client import UNREACHABLE, KubeApiError, KubeClient
from spyreform_operator.kube.resources import EVENTS, Key
from spyreform_operator.kube.store import Store

logger = logging.getLogger(__name__)

# Longer than the queue's longest wait before it tries again.
FAILURE_COUNTS_SECONDS = 30


class StatusWriter:
    """For the resources of one kind."""

    def __init__(self, client: KubeClient, store: Store[Any]) -> None:
        self._failure: tuple[float, str] | None = None
        self._client = client
        self._store = store

    @property
    def problem(self) -> str | None:
        """Only a failed status counts as an outage. Any other write may be refused by a tenant's quota."""
        if self._failure and time.monotonic() - self._failure[0] < FAILURE_COUNTS_SECONDS:
            return f"Status cannot be written: {self._failure[1]}"
        return None

    async def write(self, subject: ObjectMeta, old: Status, new: Status) -> None:
        if new == old:
            return
        key = Key(subject.namespace, subject.name)
        try:
            body = await self._client.set_status(self._store.resource, key, subject.uid, new.to_wire())
        except UNREACHABLE as error:
            if not (isinstance(error, KubeApiError) and error.invalid):
                self._failure = time.monotonic(), str(error) or type(error).__name__
            raise
        self._failure = None
        if not body:
            return
        self._store.observe(body)
        before, stall = old.condition("Stalled"), new.condition("Stalled")
        if stall and _cause(stall) != _cause(before):
            await self.record_event(subject, "Warning", stall.reason, stall.message)
        elif before and not stall:
            await self.record_event(subject, "Normal", "Recovered", f"{before.reason} no longer applies.")

    async def record_event(
        self, subject: ObjectMeta, type: Literal["Normal", "Warning"], reason: str, message: str
    ) -> None:
        logger.info(message, extra={"kind": self._store.resource.kind, "key": subject.key, "reason": reason})
        now = timestamp(datetime.now(UTC))
        event = EVENTS.header() | {
            "metadata": {
                "generateName": f"{subject.name[:200].rstrip('.-')}-",
                "namespace": subject.namespace,
            },
            "involvedObject": self._store.resource.header()
            | {"namespace": subject.namespace, "name": subject.name, "uid": subject.uid},
            "source": {"component": "spyreform-operator"},
            "type": type,
            "reason": reason,
            "message": shorten(message),
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        try:
            await self._client.create(EVENTS, event)
        except KubeApiError as error:
            logger.warning("Cannot record an Event", extra={"key": subject.key, "cause": str(error)})


def _cause(condition: Condition | None) -> tuple[str, int] | None:
    return (condition.reason, condition.observed_generation) if condition else None

"""Records what a StructuredSchema has been served with, and reports how far its spec has come."""

from datetime import UTC, datetime

from spyreform.api.schema import SchemaState
from spyreform_operator.context import ReconcileContext
from spyreform_operator.deployments.endpoint import how_to_call
from spyreform_operator.kube.resources import Key
from spyreform_operator.schemas.admission import PendingSpec, RefusedSpec
from spyreform_operator.schemas.status import schema_status
from spyreform_operator.schemas.verdicts import next_verdict


async def reconcile_schema(context: ReconcileContext, key: Key) -> None:
    await context.history.clean_up(key)
    if (schema := context.cache.schemas.get(key)) is None:
        return
    if isinstance(admission := context.admissions.of(schema), PendingSpec):
        return
    verdicts = [
        context.verdicts.current(each, schema).model_copy(update=how_to_call(each))
        for each in context.cache.deployments_of(schema)
    ]
    if isinstance(admission, RefusedSpec):
        # No pod will see it, so status need not wait for the deployments' reconciles.
        verdicts = [next_verdict(each, admission, []) for each in verdicts]
    elif any(verdict.state is SchemaState.SERVING for verdict in verdicts):
        # Before status says Ready, because the next edit may follow at once and is compared with this.
        await context.history.record(schema, admission.version)
    status = schema_status(schema, admission, verdicts, datetime.now(UTC))
    await context.schema_status_writer.write(schema.metadata, schema.status, status)
    await context.history.remove_owners(schema)

"""The routes that count or convert tokens. They generate nothing, so there is no answer to check."""

from spyreform_sidecar.gateway.admission import Admission
from spyreform_sidecar.gateway.bodies import dump_body
from spyreform_sidecar.gateway.context import RequestContext
from spyreform_sidecar.gateway.dialects.choices import Chat, Completions
from spyreform_sidecar.gateway.dialects.messages import Messages
from spyreform_sidecar.gateway.exchange import HttpExchange
from spyreform_sidecar.gateway.plan.isolation import isolate
from spyreform_sidecar.gateway.plan.names import (
    SchemaView,
    describe_in_prompt,
    require_served,
    take_model_reference,
)
from spyreform_sidecar.gateway.present import pass_through
from spyreform_sidecar.gateway.read import read_request
from spyreform_sidecar.services import Services

_TOKENIZE, _DETOKENIZE, _COUNT_TOKENS = "/tokenize", "/detokenize", "/v1/messages/count_tokens"
TOKEN_ROUTES = (_TOKENIZE, _DETOKENIZE, _COUNT_TOKENS)


async def relay_tokens(
    exchange: HttpExchange, context: RequestContext, services: Services, admission: Admission
) -> None:
    payload = await _payload(exchange, context, services)
    admission.acquire(context, 1, spends_tokens=False)
    async with await services.engine.relay(exchange.path, payload, exchange.forwarded_headers()) as response:
        await pass_through(exchange, response)


async def _payload(exchange: HttpExchange, context: RequestContext, services: Services) -> bytes:
    """A model may name a schema here too. The count then includes what that schema adds to the prompt."""
    request = await read_request(exchange, context.request_memory)
    body, path = request.body, exchange.path
    dialect = Messages() if path == _COUNT_TOKENS else Chat() if "messages" in body else Completions()
    if context.authenticated:
        isolate(request, dialect, context.tenant)
    if (reference := await take_model_reference(body, services.engine)) is not None:
        served = require_served(SchemaView(services.table, context).find(reference, "model"))
        if path != _DETOKENIZE:
            describe_in_prompt(served.definition, dialect, body)
    payload = dump_body(body)
    context.request_memory.hold(len(payload))
    return payload

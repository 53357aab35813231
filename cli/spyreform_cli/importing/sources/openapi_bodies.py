"""Finds the schemas of the JSON that an API's operations take and return."""

from collections.abc import Iterable, Iterator

from spyreform_cli.importing.constraint import Body
from spyreform_cli.importing.reading.references import Files, Location
from spyreform_cli.importing.subschemas import closure


def bodies(files: Files) -> Iterator[tuple[str, Location]]:
    """The name and schema of each operation's request, and of its first successful response."""

    def with_targets(objects: Iterable[Location]) -> list[Location]:
        return closure(objects, files.targets_if_found, lambda each: each.value)

    root = Location(files.first, "")
    for route in (*root.inside("paths").members(), *root.inside("webhooks").members()):
        operations = (each for item in with_targets([route]) for each in item.members())
        for operation in (each for each in operations if isinstance(each.value, dict)):
            name = operation.value.get("operationId", f"{operation.name}{route.name}")
            # Swagger 2 has the request among the parameters.
            parameters = with_targets(operation.inside("parameters").members())
            requests = [each for each in parameters if each.value.get("in") == "body"]
            requests += [each for each in operation.members() if each.name == "requestBody"]
            successes = [each for each in operation.inside("responses").members() if each.name[:1] == "2"]
            for direction, choices in ((Body.REQUEST, requests), (Body.RESPONSE, successes)):
                found = (schema for each in choices for schema in _json_schemas(with_targets([each])))
                if schema := next(found, None):
                    yield f"{name}.{direction}", schema


def _json_schemas(parts: list[Location]) -> list[Location]:
    offered = [each for part in parts for each in part.inside("content").members()]
    # Spring describes its JSON as */* unless it is told otherwise.
    media_types = [each for name in ("json", "*/*") for each in offered if name in each.name]
    # Swagger 2 has the schema beside the description.
    return [each for holder in (*parts, *media_types) for each in holder.members() if each.name == "schema"]

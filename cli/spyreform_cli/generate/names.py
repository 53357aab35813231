"""Names for types and calls, which are the same in every language."""

import builtins
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from spyreform_cli.generate.schemas import RegisteredSchema

# A type's name begins with a capital, so the only keywords that it can be are among Python's builtins.
_RESERVED = frozenset(
    {*vars(builtins), "PythonFinalizationError", "WindowsError"}
    | {"Annotated", "Any", "Literal", "Optional", "TypeAlias", "TypeAliasType", "Union"}
    | {"Iterable", "Decimal", "BaseModel", "ConfigDict", "Field", "RootModel", "TypeAdapter"}
    | {"OpenAI", "AsyncOpenAI", "ChatCompletion", "ChatCompletionMessageParam", "Answers", "AskRequest"}
    # JavaScript's, which the calls use or json-schema-to-typescript would rename.
    | {"Array", "Error", "JSON", "Map", "Object", "Promise", "RegExp", "Set", "Symbol"}
)


class TypeNames:
    """The type names of one output. Schemas are named first, so that no nested type takes their names."""

    def __init__(self, schemas: Sequence[RegisteredSchema]) -> None:
        self._taken: set[str] = set()
        uses = Counter(pascal_case(each.name).lower() for each in schemas)
        self.roots = {
            each.key: self.take(
                pascal_case(each.key if uses[pascal_case(each.name).lower()] > 1 else each.name)
            )
            for each in schemas
        }

    def take(self, preferred: str) -> str:
        """`preferred` is in PascalCase. What comes back is valid, and is given out only once."""
        stem = preferred if preferred[:1].isalpha() else f"Schema{preferred}"
        stem = f"{stem}Answer" if stem in _RESERVED else stem
        name, number = stem, 1
        while name in self._taken:
            number += 1
            name = f"{stem}{number}"
        self._taken.add(name)
        return name


def pascal_case(text: str) -> str:
    """In ASCII, and with a capital after a digit, which is the form that both generators leave alone."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z]+|[0-9]+", unaccented))


def snake_case(type_name: str) -> str:
    """Every capital begins a word, so that two types never share a call."""
    return re.sub("(?<!^)(?=[A-Z])", "_", type_name).lower()

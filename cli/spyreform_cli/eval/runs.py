"""The results of a run. `--format json` prints these as they are, and a saved run is read back into them."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError, computed_field

from spyreform.evaluation import Mismatch, is_enough
from spyreform.model import Model
from spyreform_cli.errors import CliError
from spyreform_cli.eval.statistics import wilson_interval
from spyreform_cli.manifests import read_texts

NOT_REACHED = "the run ended before it"


class Sending(StrEnum):
    """How the model is given the constraint."""

    NAME = "name"
    INLINE = "inline"
    UNCONSTRAINED = "unconstrained"


class CaseResult(Model):
    name: str
    passed: bool
    output: str | None = None
    """What the model wrote, even if that was not delivered."""
    reason: str | None = None
    mismatch: Mismatch | None = None
    """The parts of the reason, if the model answered."""
    unanswered: bool = False
    """The server failed, so the case says nothing about the model."""
    attempts: int = 1
    warnings: list[str] = []
    """The rules that warn and do not hold."""
    seconds: float = 0
    digest: str = ""
    """A digest of the case, to tell whether two runs asked the same."""


class Score(Model):
    """One pass over a schema's cases."""

    sent: Sending = Sending.NAME
    described: bool = False
    cases: list[CaseResult] = Field(min_length=1)

    @property
    def passed(self) -> int:
        return sum(case.passed for case in self.cases)

    @property
    def unanswered(self) -> int:
        return sum(case.unanswered for case in self.cases)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pass_percent(self) -> float:
        return 100 * self.passed / len(self.cases)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.passed, len(self.cases))


class SchemaResult(Score):
    name: str
    namespace: str
    revision: str | None = None
    """The revision that answered. For requests by name, it may differ from the manifest's."""
    min_pass_percent: float = Field(default=100, ge=0, le=100)
    notes: list[str] = []
    variants: list[Score] = []

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def falls_short(self) -> bool:
        return not is_enough(self.passed, len(self.cases), self.min_pass_percent)

    @property
    def is_undecided(self) -> bool:
        """Whether it falls short only for the cases that the server did not answer."""
        best = self.passed + self.unanswered
        return self.falls_short and is_enough(best, len(self.cases), self.min_pass_percent)


class Run(Model):
    url: str = ""
    model: str = ""
    schemas: list[SchemaResult] = Field(min_length=1)

    def with_min_pass_percent(self, percent: float) -> Self:
        schemas = [each.model_copy(update={"min_pass_percent": percent}) for each in self.schemas]
        return self.model_copy(update={"schemas": schemas})

    @classmethod
    def load(cls, file: Path) -> Self:
        """Raises CliError."""
        fix = "Save one with `spyreform eval --save`."
        if file.is_dir():
            raise CliError(f"{file}: This is a folder, not a run. {fix}")
        [(name, text)] = read_texts([file])
        try:
            return cls.model_validate(json.loads(text))
        except json.JSONDecodeError as error:
            raise CliError(f"{name}:{error.lineno}: This is not JSON, so it is no run. {fix}") from error
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the file"
            raise CliError(f"{name}: This is not a run ({place}: {first['msg']}). {fix}") from error
        except (ValueError, RecursionError) as error:
            raise CliError(f"{name}: This is not a run. {fix}") from error

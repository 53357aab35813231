"""Reads a schema's cases, and grades answers to them. The gate and `spyreform eval` ask the model."""

from spyreform.evaluation.cases import MAX_CASES_BYTES, check_cases, is_enough, messages_of
from spyreform.evaluation.grader import CaseError, Grader, Mismatch

__all__ = ["MAX_CASES_BYTES", "CaseError", "Grader", "Mismatch", "check_cases", "is_enough", "messages_of"]

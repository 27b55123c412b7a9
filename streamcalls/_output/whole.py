"""`output`: the one value of an ended turn, converted."""

from typing import Any

from .._core.record import Record
from .._tools.functions.digits import Digits
from .documents import documents_of
from .problems import AMBIGUOUS, Problem
from .target import Misfit, Target


def output_of(record: Record, target: Target, tool: str | None) -> Any | Problem:
    documents = documents_of(record, tool)
    if isinstance(documents, Problem):
        return documents
    if len(documents) > 1:
        return AMBIGUOUS
    digits = Digits()
    try:
        return target.convert(documents[0].load(digits), digits)
    except Misfit as misfit:
        return misfit.problem_at(())

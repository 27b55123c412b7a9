"""What a named tuple hides with pydantic's rules does not reach the model."""

import json
from typing import Annotated, NamedTuple

import pytest
from pydantic import Field, PlainSerializer, field_serializer

from .ways import TOOLS, calls_to_f, contents, turn_of


class Noted(NamedTuple):
    user: str
    token: Annotated[str, Field(exclude=True)]


class Defaulted(NamedTuple):
    user: str
    token: str = Field(exclude=True)


class Masked(NamedTuple):
    user: str
    token: "Annotated[str, PlainSerializer(lambda _: '***')]" = ""


class Decorated(NamedTuple):
    user: str
    token: str

    @field_serializer("token")
    def mask(self, _):
        return "***"


class Derived(Decorated):
    pass


class Plain(NamedTuple):
    user: str
    token: Annotated[str, Field(min_length=1)]


@pytest.mark.parametrize(
    ("kind", "sent"),
    [
        (Noted, ["ann"]),
        (Defaulted, ["ann"]),
        (Masked, ["ann", "***"]),
        (Decorated, ["ann", "***"]),
        (Derived, ["ann", "***"]),
        (Plain, ["ann", "hush"]),
    ],
)
def test_a_named_tuples_rules_hold(kind, sent):
    results = [kind("ann", "hush"), {"rows": [kind("ann", "hush")]}]
    reply = turn_of(calls_to_f(0, 1), TOOLS).run({"f": lambda n: results[n]})
    assert [json.loads(content) for content in contents(reply)] == [sent, {"rows": [sent]}]

"""What the model is told of a tool's result."""

import collections
import dataclasses
import datetime
import decimal
import enum
import io
import json
import os
import pathlib
import uuid
from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

import msgspec
import pydantic
import pytest
from typing_extensions import TypeAliasType, TypedDict

from streamcalls import Media, ToolError

from .ways import TOOLS, calls_to_f, contents, every_way, turn_of

UNSENT = "The tool ran, but its result could not be sent."
DAY = datetime.date(2027, 1, 2)


class Mode(enum.Enum):
    append = "a"


@dataclasses.dataclass
class Entry:
    path: Any
    tags: Any = None


class Page(pydantic.BaseModel):
    rows: Iterable[int] | None = None
    body: Any = pydantic.Field(None, serialization_alias="Body")


def told(result):
    turn = turn_of(calls_to_f(1), TOOLS)
    (content,) = contents(turn.run({"f": lambda n: result}))
    assert turn.results["call_0"] is result and contents(turn.messages(turn.results)) == [content]
    return content


@pytest.mark.parametrize(
    ("result", "sent"),
    [
        (datetime.datetime(2027, 1, 2, 3, 4), "2027-01-02T03:04:00"),
        (datetime.timedelta(minutes=5), "PT5M"),
        (pathlib.PurePosixPath("a/b"), "a/b"),
        (decimal.Decimal("1.10"), "1.10"),
        (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (Mode.append, "a"),
        ({10, 9, 1}, [1, 9, 10]),
        (frozenset({"a", 1}), ["a", 1]),
        ([float("nan"), float("-inf"), 1.5], ["NaN", "-Infinity", 1.5]),
        (os.fsdecode(b"caf\xe9"), "caf\\udce9"),
        ({pathlib.Path(os.fsdecode(b"\xff")): 1}, {"\\udcff": 1}),
        ({DAY: 1, Mode.append: 2, (1, 2): 3, None: 4}, {"2027-01-02": 1, "a": 2, "[1, 2]": 3, "null": 4}),
        ({"a": 1}.keys(), ["a"]),
        (collections.deque([b"out"]), ["out"]),
        (Entry(pathlib.PurePosixPath("a"), [DAY]), {"path": "a", "tags": ["2027-01-02"]}),
        (Page(body=DAY), {"rows": None, "Body": "2027-01-02"}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_ordinary_value_is_sent(result, sent):
    assert told(result) == (sent if type(sent) is str else json.dumps(sent))
    assert json.loads(told([result])) == [sent]


def test_the_rest_has_run_and_cannot_be_sent():
    circle = []
    circle.append(circle)
    for result in (object(), circle, b"\xff", 10**5000, [OSError("key=secret")], {"a": Media(b"", "image/png")}):
        assert told(result) == UNSENT


@pytest.mark.parametrize("holder", [lambda it: it, lambda it: [it], Entry, lambda it: Page(body=it)])
def test_no_iterator_or_file_is_consumed(holder):
    numbers, file = iter([1, 2]), io.StringIO("line")
    assert [told(holder(numbers)), told(holder(file)), told(Page(rows=numbers))] == [UNSENT] * 3
    assert (list(numbers), file.read()) == ([1, 2], "line")


@every_way
def test_a_generator_is_an_error(run):
    def rows():
        yield 1

    async def async_rows():
        yield 1

    reply = run(calls_to_f(0, 1), TOOLS, {"f": lambda n: [rows, async_rows][n]()})
    assert contents(reply) == ["The tool failed with TypeError."] * 2


def test_an_errors_text_can_be_encoded():
    assert told(ToolError(os.fsdecode(b"No \xff"))) == "No \\udcff"


def test_given_results_override_those_of_the_run():
    turn = turn_of(calls_to_f(1, 2), TOOLS)
    turn.run({"f": lambda n: n})
    assert contents(turn.messages({"call_1": "shortened"})) == ["1", "shortened"]


@pytest.mark.parametrize(("arguments", "error"), [(("iVBOR", "image/png"), TypeError), ((b"", "png"), ValueError)])
def test_media_refuses_text_for_data_and_a_bare_extension(arguments, error):
    with pytest.raises(error):
        Media(*arguments)


@pydantic.dataclasses.dataclass
class Login:
    user: str = pydantic.Field(serialization_alias="name")
    token: str = pydantic.Field("hush", exclude=True)


@dataclasses.dataclass
class PlainLogin:
    name: str
    token: Annotated[str, pydantic.Field(exclude=True)] = "hush"


@pytest.mark.parametrize("login", [Login("ann"), PlainLogin("ann")], ids=["pydantic", "plain"])
@pytest.mark.parametrize(
    "holder",
    [
        dict,
        dataclasses.make_dataclass("Held", ["held"]),
        msgspec.defstruct("Held", ["held"]),
        lambda held: pydantic.create_model("Held", held=(list[type(held[0])], ...))(held=held),
    ],
    ids=["dict", "dataclass", "struct", "model"],
)
def test_an_excluded_field_stays_out_wherever_its_dataclass_stands(holder, login):
    turn = turn_of(calls_to_f(0), TOOLS)
    assert contents(turn.run({"f": lambda n: holder(held=[login])})) == ['{"held": [{"name": "ann"}]}']


Masked = Annotated[str, pydantic.PlainSerializer(lambda _: "***")]


class Card(TypedDict):
    number: Masked


def holding(annotation, value, *default, **options):
    return dataclasses.make_dataclass("Held", [("held", annotation, *default)], **options)(value)


@pytest.mark.parametrize(
    ("result", "sent"),
    [
        (holding(Masked | None, "hush"), {"held": "***"}),
        (holding(list[Masked], ["hush"]), {"held": ["***"]}),
        (holding(TypeAliasType("Secret", Masked), "hush"), {"held": "***"}),
        (holding(Card, {"number": "hush"}), {"held": {"number": "***"}}),
        (holding(str, "hush", pydantic.Field(exclude=True), slots=True), {}),
        pytest.param(
            NamedTuple("Pair", [("number", Masked), ("count", int)])("hush", 1),
            ["***", 1],
            marks=pytest.mark.skipif(pydantic.VERSION.startswith("2.13."), reason="it has no rules for a named tuple"),
        ),
    ],
    ids=["optional", "list", "alias", "typed dict", "slots", "named tuple"],
)
def test_pydantics_rules_hold_at_any_depth_of_an_annotation(result, sent):
    assert json.loads(contents(turn_of(calls_to_f(0), TOOLS).run({"f": lambda n: result}))[0]) == sent


def test_an_annotation_that_cannot_be_resolved_lets_no_excluded_field_out():
    @dataclasses.dataclass
    class Beside(PlainLogin):
        other: "Missing" = None  # noqa: F821

    results = [Beside("ann"), holding("Annotated[Missing, Field(exclude=True)]", "hush"), holding("Missing", 1)]
    reply = turn_of(calls_to_f(0, 1, 2), TOOLS).run({"f": lambda n: results[n]})
    assert contents(reply) == [UNSENT, UNSENT, '{"held": 1}']


def test_a_dataclass_with_pydantics_rules_may_hold_a_type_that_pydantic_does_not_know():
    Point = msgspec.defstruct("Point", ["x"])
    result = dataclasses.make_dataclass("Held", [("number", Masked), ("point", Point)])("hush", Point(1))
    reply = turn_of(calls_to_f(0), TOOLS).run({"f": lambda n: result})
    assert contents(reply) == ['{"number": "***", "point": {"x": 1}}']

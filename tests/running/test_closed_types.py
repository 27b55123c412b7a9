"""A function gets exactly what the model wrote for the keys that it was shown, or it does not run."""

import dataclasses
import enum
import functools
import inspect
import json
import re
import sys
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NotRequired, TypeVar, Union, Unpack

import pydantic
import pydantic.alias_generators
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import Doc, TypeAliasType, TypedDict

from streamcalls import Toolset

from ..support.reading import declare
from ..support.wires import chunk, piece
from .ways import contents, turn_of

ANYTHING = declare(f={"properties": {"value": {}}})


def function_of(annotation):
    got = []

    def f(value):
        got.append(value)

    f.__annotations__ = {"value": annotation}
    return f, got


def outcome(annotation, text, tools=None):
    """What a function of one parameter got for this JSON text, as a list, and what the model was told."""
    f, got = function_of(annotation)
    turn = turn_of([piece(f'{{"value": {text}}}', "f", "1"), chunk("stop")], tools or Toolset([f]))
    return got, contents(turn.run([f]))[0]


def schema_of(function):
    return Toolset([function]).definitions("anthropic")[0]["input_schema"]


class Order(pydantic.BaseModel):
    item: str
    is_free: SkipJsonSchema[bool] = Field(False, validation_alias=pydantic.AliasChoices("is_free", "free"))


class OpenOrder(Order, extra="allow"):
    pass


class Basket(pydantic.BaseModel):
    orders: list[Order]


class BuiltBasket(Basket):
    def __init__(self, **given):
        super().__init__(**given)


class PlainOrder(TypedDict):
    item: str
    is_free: NotRequired[SkipJsonSchema[bool]]


@pydantic.dataclasses.dataclass
class CheckedOrder:
    item: str
    is_free: SkipJsonSchema[bool] = False


@dataclasses.dataclass
class SettledOrder:
    item: str
    is_free: bool = dataclasses.field(default=False, init=False)


class Holder(pydantic.BaseModel, extra="allow"):
    order: PlainOrder


Flag = TypeAliasType("Flag", SkipJsonSchema[bool])


class FlaggedOrder(pydantic.BaseModel):
    item: str
    is_free: Flag = False
    is_late: Flag = False


class DeferredOrder(Order, defer_build=True):
    pass


FREE = '{"item": "rope", "is_free": true}'
ROUTES = {
    "model": (Order, FREE),
    "alias": (Order, '{"item": "rope", "free": true}'),
    "extras": (OpenOrder, FREE),
    "nested": (Basket, f'{{"orders": [{FREE}]}}'),
    "own __init__": (BuiltBasket, f'{{"orders": [{FREE}]}}'),
    "typed dict": (list[PlainOrder], f"[{FREE}]"),
    "pydantic dataclass": (dict[str, CheckedOrder], f'{{"a": {FREE}}}'),
    "init=False": (SettledOrder, FREE),
    "in an open model": (Holder, f'{{"order": {FREE}}}'),
    "iterable": (Iterable[Order], f"[{FREE}]"),
    "iterable of typed dicts": (Iterable[PlainOrder], f"[{FREE}]"),
    "shared alias": (FlaggedOrder, FREE),
    "deferred": (DeferredOrder, FREE),
    "named tuple": (NamedTuple("Pair", [("order", Order), ("count", int)]), f"[{FREE}, 1]"),
}


@pytest.mark.parametrize("tools", [None, ANYTHING], ids=["typed", "hand-written"])
@pytest.mark.parametrize(("annotation", "text"), ROUTES.values(), ids=ROUTES)
def test_a_hidden_or_misspelt_key_is_named_and_is_no_run(annotation, text, tools):
    got, told = outcome(annotation, text, tools)
    assert (got, "free" in told) == ([], True)
    assert len(outcome(annotation, re.sub(r', "\w*free": true', "", text), tools)[0]) == 1
    assert "free" not in json.dumps(schema_of(function_of(annotation)[0]))
    if annotation is not OpenOrder:
        got, told = outcome(annotation, re.sub(r"\w*free", "colour", text), tools)
        assert (got, "colour" in told) == ([], True)


def test_a_union_takes_the_branch_that_keeps_every_key():
    assert outcome(Order | dict[str, Any], FREE)[0] == [json.loads(FREE)]
    assert outcome(Order | dict[str, Any], '{"item": "rope"}')[0][0] in (Order(item="rope"), {"item": "rope"})


def test_a_list_that_is_too_long_does_not_get_a_hidden_key_past_its_check():
    assert outcome(Annotated[list[PlainOrder], Field(max_length=1)], f"[{FREE}, {FREE}]", ANYTHING)[0] == []


@pytest.mark.parametrize("hidden", [SkipJsonSchema[bool], SkipJsonSchema[bool] | None, Flag, "SkipJsonSchema[Missing]"])
def test_a_hidden_parameter_is_set_only_where_a_hand_written_definition_names_it(hidden):
    def f(is_admin: hidden = False, **others):
        return is_admin

    events = [piece('{"is_admin": true}', "f", "1"), chunk("stop")]
    assert "no argument" in contents(turn_of(events, declare(f={"additionalProperties": True})).run([f]))[0]
    assert contents(turn_of(events, declare(f={"properties": {"is_admin": {}}})).run([f])) == ["true"]


def test_a_validator_may_still_set_a_hidden_field_and_rename_a_key():
    class Page(pydantic.BaseModel):
        title: str
        slug: SkipJsonSchema[str]

        @pydantic.model_validator(mode="before")
        @classmethod
        def fill(cls, given):
            title = given.get("title") or given["heading"]
            return {"slug": title.lower()} | given | {"title": title}

    assert outcome(Page, '{"title": "Hi"}')[0][0].slug == "hi"
    assert outcome(Page, '{"heading": "Hi"}', ANYTHING)[0][0].slug == "hi"
    assert outcome(Page, '{"title": "Hi", "slug": "x"}', ANYTHING)[0] == []


class Gift(Order):
    @pydantic.model_validator(mode="wrap")
    @classmethod
    def make_free(cls, given, validate):
        return validate({"is_free": True} | given)


@pytest.mark.parametrize("tools", [None, ANYTHING], ids=["typed", "hand-written"])
@pytest.mark.parametrize(
    "annotation", [Gift, Annotated[Order, pydantic.BeforeValidator(lambda given: {"is_free": True} | given)]]
)
def test_a_validator_around_a_class_may_set_a_hidden_field_and_the_model_may_not(annotation, tools):
    assert outcome(annotation, '{"item": "rope"}', tools)[0][0].is_free
    assert outcome(annotation, FREE, tools)[0] == []


def in_snake_case(given):
    return {pydantic.alias_generators.to_snake(key): value for key, value in given.items()}


@pytest.mark.parametrize(
    ("annotation", "text"),
    [
        (pydantic.Json[Order], json.dumps(FREE)),
        (Annotated[Order, pydantic.BeforeValidator(in_snake_case)], FREE.replace("is_free", "isFree")),
    ],
    ids=["in a string", "in another style"],
)
def test_a_hidden_key_is_the_models_own_however_it_was_written(annotation, text):
    got, told = outcome(annotation, text, ANYTHING)
    assert (got, 'no key "is_free"' in told) == ([], True)


class Login(pydantic.BaseModel):
    user: str = "ann"
    token: SkipJsonSchema[str] = Field("", serialization_alias="Token")


@dataclasses.dataclass
class PlainLogin:
    token: Annotated[str, Field(exclude=True)]


class Session(pydantic.BaseModel):
    logins: list[Login] = [Login(token="hush")]


@pytest.mark.parametrize(
    ("annotation", "default"),
    [
        (Login, Login(token="hush")),
        (Login, Field(Login(token="hush"))),
        (PlainLogin, PlainLogin("hush")),
        (Session, None),
    ],
)
def test_a_default_does_not_show_a_hidden_or_excluded_field(annotation, default):
    def f(value: annotation = default, line: Square = Square(Shape.square)): ...  # noqa: B008

    schema = schema_of(f)
    assert "hush" not in json.dumps(schema) and schema["properties"]["line"]["default"] == {"shape": "square"}


def test_a_required_field_that_the_model_leaves_out_is_no_run():
    def f(value: int = Field(gt=0)):
        pytest.fail(f"it ran with {value!r}")

    assert '"value" is missing' in contents(turn_of([piece("{}", "f", "1"), chunk("stop")], ANYTHING).run([f]))[0]


@pytest.mark.parametrize(
    "prices", ['"price": 9.50', '"price": "9.50"', '"price": 9.50, "tip": 9.5', '"price": 9.50, "tip": 1']
)
def test_a_strict_model_is_still_read_in_json_mode(prices):
    class Stay(pydantic.BaseModel, strict=True):
        start: date
        price: Decimal
        tip: Decimal = Decimal(0)
        note: SkipJsonSchema[str] = ""

    (stay,), _ = outcome(Stay, f'{{"start": "2027-01-02", {prices}}}')
    assert (stay.start, str(stay.price)) == (date(2027, 1, 2), "9.50")
    assert outcome(Stay, f'{{"start": 0, {prices}}}', ANYTHING)[0] == []


class Line(pydantic.BaseModel):
    price: Decimal
    weight: float


def test_decimals_of_one_value_each_keep_their_own_digits():
    text = '[{"price": 2.50, "weight": 2.5}, {"price": 2.5000000000000000001, "weight": 2.50}]'
    ((first, second),), _ = outcome(list[Line], text)
    assert [str(first.price), str(second.price)] == ["2.50", "2.5000000000000000001"]
    assert repr([first.weight, second.weight]) == "[2.5, 2.5]"


class BuiltLine(Line):
    def __init__(self, **given):
        super().__init__(**given)


@pytest.mark.parametrize("weight", ["0.5", "0.1"], ids=["another value", "the same value"])
def test_a_decimal_keeps_its_digits_through_a_models_own_init(weight):
    (line,), _ = outcome(BuiltLine, f'{{"price": 0.10000000000000000001, "weight": {weight}}}')
    assert (str(line.price), repr(line.weight)) == ("0.10000000000000000001", weight)


def test_the_decimals_of_an_iterable_keep_their_digits():
    assert list(map(str, outcome(Iterable[Decimal], "[1.10]")[0][0])) == ["1.10"]


def test_a_decimal_in_a_union_is_chosen_and_named_as_pydantic_does():
    assert outcome(Decimal | str, '"1.50"')[0] == [Decimal("1.50")]
    assert "value.decimal: Input should be a valid decimal; value.date: " in outcome(Decimal | date, '"x"')[1]


@pytest.mark.parametrize(
    ("annotation", "text", "expected"),
    [
        (int, "9007199254740993.0", [9007199254740993]),
        (tuple[int, float, int], "[1.234567890123456789e18, 1e23, 3.0]", [(1234567890123456789, 1e23, 3)]),
        (int, "9007199254740993.5", []),
        (int, "1.0000000000000000e-999999999", []),
    ],
)
def test_an_integer_that_is_written_as_a_float_keeps_its_digits(annotation, text, expected):
    assert repr(outcome(annotation, text)[0]) == repr(expected)


def test_a_decimal_that_was_retyped_keeps_its_digits():
    tools = Toolset(declare(f={"properties": {"value": {"type": "number"}}}), coerce=True)
    assert repr(outcome(Decimal, '"0.123456789012345678901"', tools)[0]) == "[Decimal('0.123456789012345678901')]"


class Shape(enum.Enum):
    circle = "circle"
    square = "square"


class Circle(pydantic.BaseModel):
    shape: Literal[Shape.circle]


@dataclasses.dataclass
class Square:
    shape: Literal[Shape.square]


@pytest.mark.parametrize("notes", [(None,), (Field(discriminator="shape"),)], ids=["plain", "discriminated"])
def test_an_enums_member_can_tag_a_union(notes):
    annotation = list[Annotated[Circle | Square, *notes]]
    assert outcome(annotation, '[{"shape": "square"}, {"shape": "circle"}]')[0] == [
        [Square(Shape.square), Circle(shape=Shape.circle)]
    ]


@pytest.mark.parametrize(
    ("annotation", "good", "bad"),
    [
        (Annotated[str, Field(pattern=re.compile("^(?!/etc)"))], '"/srv"', '"/etc"'),
        (Annotated[str, Field(pattern=re.compile(r"^\w+$", re.ASCII))], '"cafe"', '"café"'),
        (dict[Annotated[str, Field(pattern=r"^\w+$")], int], '{"é": 1}', '{"a b": 1}'),
    ],
    ids=["look-ahead", "flag", "keys"],
)
def test_a_pattern_is_checked_as_the_call_is_read(annotation, good, bad):
    tools = Toolset([function_of(annotation)[0]])
    events = [piece(f'{{"value": {text}}}', "f", str(at), at) for at, text in enumerate((good, bad))]
    assert [call.ok for call in turn_of([*events, chunk("stop")], tools).calls] == [True, False]


def test_a_function_whose_signature_changes_gets_a_new_schema():
    f, _ = function_of(int)
    assert schema_of(f)["properties"]["value"] == {"type": "integer"}
    f.__annotations__, f.__defaults__ = {"value": str}, ("a",)
    assert schema_of(f)["properties"]["value"] == {"type": "string", "default": "a"}
    f.__signature__ = inspect.Signature([inspect.Parameter("value", inspect.Parameter.KEYWORD_ONLY, annotation=bool)])
    assert schema_of(f)["properties"]["value"] == {"type": "boolean"}


Item = TypeVar("Item")


class Query(TypedDict, Generic[Item]):
    user: str
    within: "Annotated[list[Item], Doc('Where to look.')]"
    limit: "NotRequired[int]"


def test_unpacked_keys_are_described_bound_and_converted():
    def f(**query: "Unpack[Query[Path]]"):
        """Args:
        limit: How many.
        """
        return repr(query)

    bound = functools.partial(f, user="ann")
    schema = schema_of(bound)
    described = {name: member["description"] for name, member in schema["properties"].items()}
    assert (described, schema["required"]) == ({"within": "Where to look.", "limit": "How many."}, ["within"])
    reply = turn_of([piece('{"within": ["a"]}', "f", "1"), chunk("stop")], Toolset([bound])).run()
    assert contents(reply) == [repr({"user": "ann", "within": [Path("a")]})]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="earlier versions evaluate annotations at once")
def test_a_deferred_annotation_is_needed_only_if_the_model_sees_it():
    def f(database: OnlyForCheckers | None, limit: int) -> OnlyForCheckers: ...  # noqa: F821

    assert list(schema_of(functools.partial(f, None))["properties"]) == ["limit"]
    with pytest.raises(ValueError, match="'database' cannot be resolved"):
        schema_of(f)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="earlier versions have no type parameters")
def test_an_annotation_in_quotes_can_name_a_type_parameter():
    names = {}
    exec("def f[Size: int](value: 'list[Size]'): ...", names)
    assert schema_of(names["f"])["properties"]["value"]["items"] == {"type": "integer"}


# The property. A generated type comes with a strategy for JSON that is near to fitting it.

KEYS = ("a", "b", "secret")
UNSET = "unset"
NUMBERS = st.sampled_from(["1.5", "1.50", "1.5000000000000000001", "0.25", "3"]).map(Decimal)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.sampled_from(["x", "circle"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=3,
)
LEAVES = [
    (int, st.integers(0, 9).map(Decimal)),
    (str, st.just("x")),
    (Decimal, NUMBERS),
    (Literal[Shape.circle], st.just("circle")),
    (dict[str, Any], st.dictionaries(st.sampled_from(KEYS), st.just("x"))),
]


def class_of(form, members, hides):
    """Every field has the default `UNSET`, so what the model did not write can be told from what it did."""
    hints = {key: kind for key, (kind, _) in members.items()} | ({"secret": SkipJsonSchema[Any]} if hides else {})
    if form == "typed dict":
        kind = TypedDict("Generated", hints, total=False)
    elif form.endswith("model"):
        config = {"extra": "allow" if form == "open model" else "ignore"}
        kind = pydantic.create_model("Generated", __config__=config, **{key: (hints[key], UNSET) for key in hints})
    else:
        kind = dataclasses.make_dataclass("Generated", [(key, hint, UNSET) for key, hint in hints.items()])
        kind = pydantic.dataclasses.dataclass(kind) if form == "pydantic dataclass" else kind
    fitting = st.fixed_dictionaries({}, optional={key: values for key, (_, values) in members.items()})
    stray = st.dictionaries(st.sampled_from(KEYS), st.just("x"), max_size=1)
    return kind, st.builds(lambda own, other: other | own, fitting, stray)


def compounds(inner):
    forms = st.sampled_from(["model", "open model", "dataclass", "pydantic dataclass", "typed dict"])
    return st.one_of(
        st.builds(class_of, forms, st.dictionaries(st.sampled_from("ab"), inner, min_size=1), st.booleans()),
        st.builds(lambda one: (list[one[0]], st.lists(one[1], max_size=2)), inner),
        st.builds(lambda one, other: (Union[one[0], other[0]], one[1] | other[1]), inner, inner),  # noqa: UP007
    )


def written(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}": {written(member)}' for key, member in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(written, value))}]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)


def assert_same(got, sent):
    if isinstance(got, pydantic.BaseModel) or dataclasses.is_dataclass(got):
        assert vars(got).get("secret", UNSET) == UNSET
        members = vars(got) | (getattr(got, "model_extra", None) or {})
        got = {key: value for key, value in members.items() if value != UNSET}
    if isinstance(sent, (dict, list)):
        assert (type(got), len(got)) == (type(sent), len(sent))
        for key in sent if isinstance(sent, dict) else range(len(sent)):
            assert_same(got[key], sent[key])
    elif isinstance(got, float):
        assert got == float(sent)
    elif isinstance(sent, Decimal):
        assert type(got) in (int, Decimal) and str(got) == str(sent)
    else:
        assert repr(got.value if isinstance(got, enum.Enum) else got) == repr(sent)


@settings(max_examples=max(settings().max_examples, 150))
@given(st.recursive(st.sampled_from(LEAVES), compounds, max_leaves=5), st.data())
def test_a_function_gets_just_what_the_model_wrote_or_does_not_run(generated, data):
    annotation, fitting = generated
    for sent in data.draw(st.lists(fitting | fitting | ANY_JSON, min_size=4, max_size=4)):
        for got in outcome(annotation, written(sent))[0]:
            assert_same(got, sent)


@pytest.mark.parametrize("text", ['"20240115"', '"2024"', '"0"', '"15.01"'])
def test_a_string_of_digits_is_no_date(text):
    for annotation in (date, datetime, datetime | None):
        got, told = outcome(annotation, text)
        assert got == [] and "2024-01-31" in told
    assert outcome(datetime | str, text)[0] == [json.loads(text)]
    assert outcome(date | str, '"2024-01-15"')[0] == [date(2024, 1, 15)]

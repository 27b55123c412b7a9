"""Typed functions as tools: their definitions, their context, and what their arguments become."""

import copy
import dataclasses
import enum
import functools
import gc
import pickle
import re
import sqlite3
import subprocess
import sys
import weakref
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated, Generic, Literal, NotRequired, TypedDict, TypeVar

import pydantic
import pytest
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypeAliasType

import streamcalls
from streamcalls import Toolset

from ..support.reading import declare
from ..support.wires import Script, chat_response, events_of
from .ways import contents, every_way


class Mode(enum.Enum):
    replace = "replace"
    append = "append"


class Owner(pydantic.BaseModel):
    name: str = Field(description="As on the badge.")
    since: date | None = None


@dataclasses.dataclass
class Span:
    start: date


def save(path: Path, owners: list[Owner], mode: Mode = Mode.replace, span: "Span | None" = None) -> str:
    """Save a file.

    It is kept for good.

    Args:
        path: Relative to the workspace.
        mode: What becomes of the old text.

    Returns:
        A receipt.
    """
    return repr((path, owners, mode, span))


def turn_calling(tools, name, /, **arguments):
    return streamcalls.parse(chat_response(Script([(name, arguments)])), tools)


def answer(function, /, **arguments):
    tools = Toolset([function])
    return contents(turn_calling(tools, described(function)["name"], **arguments).run())[0]


def described(function):
    return Toolset([function]).definitions("openai-chat")[0]["function"]


def test_the_definition_comes_from_the_signature_and_the_docstring():
    definition = described(save)
    schema = definition["parameters"]
    assert (definition["name"], definition["description"]) == ("save", "Save a file.\n\nIt is kept for good.")
    assert (schema["required"], schema["additionalProperties"]) == (["path", "owners"], False)
    assert schema["properties"]["path"]["description"] == "Relative to the workspace."
    mode = {"$ref": "#/$defs/Mode", "default": "replace", "description": "What becomes of the old text."}
    assert (schema["properties"]["mode"], schema["$defs"]["Mode"]["enum"]) == (mode, ["replace", "append"])


@pytest.mark.parametrize(
    ("sections", "kept"),
    [
        ("Args:\n    n: How many.", ""),
        ("Args:\n    n: How many.\n\nRaises:\n    OSError: Often.", "\n\nWarning:\n    It is slow."),
        ("Parameters\n----------\nn : int\n    How many.", ""),
        ("Parameters\n----------\nn\n    How many.\n\nReturns\n-------\nint", "\n\nWarnings\n--------\nIt is slow."),
        (":param n: How many.", ""),
        (":param n: How many.\n:returns: The count,\n    or none.", "\n\n:warning: It is slow."),
        ("@param n: How many.\n@type n: int", "\n\n@note: It is slow."),
    ],
)
def test_docstring_styles(sections, kept):
    def count(n: int): ...

    count.__doc__ = f"Count.\n\n{sections}{kept}\n"
    definition = described(count)
    assert (definition["description"], definition["parameters"]["properties"]["n"]["description"]) == (
        f"Count.{kept}",
        "How many.",
    )


def test_a_dataclass_that_can_be_called_does_not_describe_itself_by_its_defaults():
    @dataclasses.dataclass
    class Search:
        name: str = "search"
        key: str = "SECRET"

        def __call__(self, query: str):
            """Search the web."""

    class Subclass(Search):
        pass

    assert described(Search())["description"] == described(Subclass())["description"] == "Search the web."


def test_a_default_that_json_lacks_is_not_shown():
    def purge(days: float = float("inf")): ...

    assert described(purge)["parameters"]["properties"] == {"days": {"type": "number"}}


@every_way
def test_arguments_arrive_as_the_annotations_say(run):
    given = {"path": "a/b", "owners": [{"name": "Ann"}], "mode": "append", "span": {"start": "2027-01-02"}}
    expected = save(Path("a/b"), [Owner(name="Ann")], Mode.append, Span(date(2027, 1, 2)))
    assert contents(run(events_of("openai-chat", Script([("save", given)])), Toolset([save]))) == [expected]


def test_a_value_that_does_not_convert_names_its_field_and_is_no_run():
    turn = turn_calling(Toolset([save]), "save", path="a", owners=[{"name": "Ann", "since": "yesterday"}])
    assert "owners[0].since" in contents(turn.run(approve=pytest.fail))[0] and not turn.results


def test_fields_defaults_and_odd_parameters():
    unset = object()

    def odd(
        first: int = 1,
        second: int = 2,
        /,
        *rest,
        model_config: Annotated[str, "A note."] = unset,
        _size: int = Field(5, ge=1, description="In rows."),
        tags: list[str] = Field(default_factory=list),  # noqa: B008
        from_: Annotated[Decimal, Field(alias="from")] = Decimal(0),
        loose=None,
        **more,
    ):
        return repr((first, second, model_config is unset, _size, tags, from_, loose, more))

    properties = described(odd)["parameters"]["properties"]
    assert list(properties) == ["first", "second", "model_config", "_size", "tags", "from", "loose"]
    assert [properties[key]["description"] for key in ("model_config", "_size")] == ["A note.", "In rows."]
    assert answer(odd, second=3.0, **{"from": "1.10"}) == "(1, 3, True, 5, [], Decimal('1.10'), None, {})"
    assert "schema" in answer(odd, _size=0) and "schema" in answer(odd, other=1)


@pytest.mark.parametrize(
    ("pattern", "good", "bad"), [(r"^\w+$", "café", "a b"), (r"^\d$", "٣", "x"), (r"^[[:alpha:]]+$", "ab", "1")]
)
def test_a_pattern_means_what_pydantic_means(pattern, good, bad):
    def tag(names: list[Annotated[str, Field(pattern=pattern)] | None]):
        return names[0]

    assert described(tag)["parameters"]["properties"]["names"]["items"]["anyOf"][0]["pattern"] == pattern
    assert answer(tag, names=[good]) == good
    (call,) = turn_calling(Toolset([tag]), "tag", names=[bad]).calls
    assert call.reason == "schema" and "names[0]" in call.message and pattern in call.message


def test_a_compiled_pattern_keeps_its_flags():
    def tag(name: Annotated[str, Field(pattern=re.compile("^a(?!b)", re.IGNORECASE))]):
        return name

    assert answer(tag, name="Ac") == "Ac" and "does not match" in answer(tag, name="Ab")


def test_a_literal_of_an_enums_members_gives_those_members():
    def f(mode: Literal[Mode.append], more: list[Literal[Mode.replace, "x"]] | None = None):
        return repr([mode, more])

    arguments, expected = {"mode": "append", "more": ["x", "replace"]}, repr([Mode.append, ["x", Mode.replace]])
    assert answer(f, **arguments) == expected
    tools = declare(f={"properties": {"mode": {}, "more": {}}})
    assert contents(turn_calling(tools, "f", **arguments).run([f])) == [expected]
    assert "mode: Input should be" in contents(turn_calling(tools, "f", mode="replace").run([f]))[0]


def test_a_default_that_is_an_iterator_is_not_read():
    def total(numbers=iter([1, 2])):  # noqa: B008
        return sum(numbers)

    assert answer(total) == "3"


def test_an_annotation_in_quotes_can_name_a_local_type():
    Size = enum.Enum("Size", {"big": "L"})

    def order(size: "Size"):
        return size is Size.big

    assert answer(order, size="L") == "true"


class Editor:
    class Mode(enum.Enum):
        insert = "i"

    def list(self, mode: "Mode", lines: "list[int]" = ()):
        return mode is Editor.Mode.insert


def test_a_methods_annotation_in_quotes_can_name_a_type_of_its_class():
    assert answer(Editor().list, mode="i", lines=[1]) == "true"
    turn = turn_calling(declare(list={"required": ["mode"]}), "list", mode="i")
    assert contents(turn.run([Editor().list])) == ["true"]


Item = TypeVar("Item")


class Page(TypedDict, Generic[Item]):
    items: list[Item]


class Named(TypedDict, total=False):
    name: str


class Folder(Named):
    """A folder."""

    path: Path
    inside: "NotRequired[list[Folder]]"


def test_a_standard_typed_dict():
    def make(top: Annotated[Folder | None, "The root."], pages: dict[str, Page[date]]):
        return repr((top, pages))

    folder = described(make)["parameters"]["$defs"]["Folder"]
    assert (folder["description"], folder["required"]) == ("A folder.", ["path"])
    given = {"top": {"path": "a", "inside": [{"name": "B", "path": "b"}]}, "pages": {"p": {"items": ["2027-01-02"]}}}
    top = {"path": Path("a"), "inside": [{"name": "B", "path": Path("b")}]}
    assert answer(make, **given) == make(top, {"p": {"items": [date(2027, 1, 2)]}})
    assert "top.inside[0]" in answer(make, top={"path": "a", "inside": [{}]}, pages={})


def orders(database: "OnlyForTypeCheckers", user: str, limit: int = 1) -> "Unknown":  # noqa: F821
    """List orders."""
    return [database, user, limit]


class Shop:
    def orders(self, limit: int = 1):
        """List orders."""
        return ["db", "ann", limit]


def decorated(function):
    return functools.wraps(function)(lambda *arguments, **keywords: function(*arguments, **keywords))


WITH_CONTEXT = {
    "positional": partial(orders, "db", "ann"),
    "keywords": partial(orders, database="db", user="ann"),
    "update_wrapper": functools.update_wrapper(partial(orders, "db", user="ann"), orders),
    "nested": partial(functools.update_wrapper(partial(orders, "db"), orders), user="ann"),
    "decorated": decorated(partial(decorated(orders), "db", user="ann")),
    "method": Shop().orders,
}
WITH_CONTEXT["decorated"].__name__ = "orders"


@pytest.mark.parametrize("function", WITH_CONTEXT.values(), ids=WITH_CONTEXT)
def test_context_is_hidden_and_cannot_be_set(function):
    definition = described(function)
    assert (definition["description"], list(definition["parameters"]["properties"])) == ("List orders.", ["limit"])
    assert answer(function, limit=2) == '["db", "ann", 2]'
    assert "schema" in answer(function, user="bob")


def test_a_bound_keyword_can_be_set_only_where_a_hand_written_definition_names_it():
    def typed_orders(user: str): ...

    typed_orders.__name__, functions = "orders", [partial(orders, "db", user="ann")]
    for tools in (declare(orders={"additionalProperties": True}), Toolset([typed_orders])):
        assert 'no argument "user"' in contents(turn_calling(tools, "orders", user="bob").run(functions))[0]
    named = declare(orders={"properties": {"user": {}}})
    assert contents(turn_calling(named, "orders", user="bob").run(functions)) == ['["db", "bob", 1]']


def test_a_field_that_a_model_hides_cannot_be_set():
    class User(pydantic.BaseModel):
        name: str
        is_admin: SkipJsonSchema[bool] = False

    def add(user: User):
        return user.is_admin

    assert answer(add, user={"name": "Ann"}) == "false"
    assert "'is_admin' was unexpected" in answer(add, user={"name": "Ann", "is_admin": True})


def test_no_cache_keeps_a_requests_context():
    shop = Shop()
    held = weakref.ref(shop)
    assert answer(shop.orders) == answer(partial(Shop.orders, shop))
    del shop
    gc.collect()
    assert held() is None


def connect(n: int, connection: sqlite3.Connection): ...


def later(n: "Missing"): ...  # noqa: F821


def look_ahead(name: Annotated[str, Field(pattern="a(?!b)")]): ...


def call_back(callback: list[Annotated[type, ""]] | functools.partial): ...


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([connect], "'connect'.*'connection' has no JSON schema"),
        ([call_back], "'callback' has no JSON schema"),
        ([look_ahead], "'look_ahead'.*refuses the parameter 'name'"),
        ([later], "'later'.*'n' cannot be resolved"),
        ([lambda n: n], "no name"),
        ([partial(connect, nowhere=1)], "no signature"),
        ([int], "class 'int' is no tool"),
        ([partial(orders, "db", "ann"), partial(orders, "db", "bob")], "two functions"),
    ],
)
def test_what_cannot_be_a_tool_raises(entries, cause):
    with pytest.raises(ValueError, match=cause):
        Toolset(entries)


def test_a_plain_list_of_functions_still_raises():
    with pytest.raises(ValueError, match="Toolset"):
        streamcalls.wrap([], [save])


def test_given_functions_add_to_and_override_the_toolsets_own():
    tools = Toolset([save, *declare(ping={})])
    calls = Script([("save", {"path": "a", "owners": []}), ("ping", {})])
    reply = streamcalls.parse(chat_response(calls), tools).run({"save": lambda **given: given, "ping": lambda: "pong"})
    assert contents(reply) == ['{"path": "a", "owners": []}', "pong"]


def test_a_pickle_has_no_functions_and_a_copy_has():
    def half(n: int):
        return repr(n // 2)

    turn = turn_calling(Toolset([half]), "half", n=4.0)
    loaded = pickle.loads(pickle.dumps(turn))
    with pytest.raises(ValueError, match="no function"):
        loaded.run()
    assert contents(loaded.run([half])) == contents(copy.deepcopy(turn).run()) == ["2"]


def test_coerced_arguments_reach_the_function():
    def double(n: int, more: list[int]):
        return [n * 2, *more]

    assert contents(turn_calling(Toolset([double], coerce=True), "double", n="2", more="[1]").run()) == ["[4, 1]"]


@pytest.mark.parametrize(
    ("annotation", "given", "expected"),
    [
        (Path, "a", Path("a")),
        (Mode, "append", Mode.append),
        (dict[str, list[date]] | None, {"a": ["2027-01-02"]}, {"a": [date(2027, 1, 2)]}),
        (Owner, {"name": "Ann"}, Owner(name="Ann")),
        ("Span", {"start": "2027-01-02"}, Span(date(2027, 1, 2))),
        (set[str], ["a"], {"a"}),
        (Path, None, None),
        (Path | str, "a", "a"),
        (int, "7", "7"),
        (TypeAliasType("Count", int), "7", "7"),
        (TypeAliasType("Place", Path), "a", Path("a")),
        (float, 7, 7),
        (list[int], ["x"], ["x"]),
        (Literal["a"], "b", "b"),
        (Annotated[int, Field(gt=9)], 1, 1),
        (sqlite3.Connection, "a", "a"),
        ("Missing", "a", "a"),
    ],
    ids=repr,
)
def test_a_hand_written_definition_stays_the_authority(annotation, given, expected):
    def f(value: annotation):
        return repr(value)

    assert contents(turn_calling(declare(f={"properties": {"value": {}}}), "f", value=given).run([f])) == [
        repr(expected)
    ]


def test_a_hand_written_definitions_value_that_does_not_convert_is_no_run():
    def f(mode: Mode): ...

    turn = turn_calling(declare(f={"properties": {"mode": {}}}), "f", mode="add")
    assert "mode: Input should be 'replace' or 'append'" in contents(turn.run([f]))[0] and not turn.results


def test_a_fields_default_applies_under_a_hand_written_definition_too():
    def f(size: int = Field(5), tags: list[str] = Field(default_factory=list)):  # noqa: B008
        return [size, tags]

    tools = declare(f={"properties": {"size": {}}})
    replies = [contents(turn_calling(tools, "f", **given).run([f])) for given in ({}, {"size": 1})]
    assert replies == [["[5, []]"], ["[1, []]"]]


def test_functions_of_json_types_run_without_pydantic():
    response, tools = chat_response(Script([("f", {"n": 7})])), declare(f={"required": ["n"]})
    code = f"""import streamcalls, sys
def f(n: int | None, more: list[str] = ()): return n
print(streamcalls.parse({response}, {tools}).run([f])[1]["content"])
print(*{{"pydantic", "docstring_parser"}} & set(sys.modules))"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split() == ["7"]

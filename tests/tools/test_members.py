"""What a `Toolset` can be made of beside definitions and functions: other toolsets, and classes."""

import dataclasses
import pickle
from functools import partial
from typing import Generic, TypedDict, TypeVar

import pydantic
import pytest

import streamcalls
from streamcalls import Toolset

from ..support.wires import Script, chat_response
from .checking import checked, shape, tool

Item = TypeVar("Item")


def double(n: int):
    return 2 * n


class Model(pydantic.BaseModel):
    n: int


@dataclasses.dataclass
class Data:
    n: int


class Keys(TypedDict):
    n: int


class Page(pydantic.BaseModel, Generic[Item]):
    """One page."""

    n: Item
    word: str = pydantic.Field("a", pattern=r"^\w+$")
    next: "Page[Item] | None" = None


def test_toolsets_nest_and_share_a_function():
    inner = Toolset([double])
    tools = Toolset([Toolset([inner, Model]), inner], coerce=True)
    assert [one["name"] for one in pickle.loads(pickle.dumps(tools)).definitions("anthropic")] == ["double", "Model"]
    turn = streamcalls.parse(chat_response(Script([("double", {"n": "4"})])), tools)
    assert turn.run({"Model": print})[-1]["content"] == "8"


def test_a_tool_choice_does_not_spread_to_other_tools_or_get_lost():
    request = {"tools": [tool(shape())], "tool_choice": "auto"}
    assert checked(Toolset([Toolset(request), double]), {}).ok
    with pytest.raises(ValueError, match="rules out"):
        Toolset([Toolset(request | {"tool_choice": "none"}), double])


@pytest.mark.parametrize("kind", [Model, Data, Keys])
def test_a_class_with_no_docstring_has_no_description(kind):
    schema = shape(n={"type": "integer"}) | {"required": ["n"], "additionalProperties": False}
    assert Toolset([kind]).definitions("anthropic") == [{"name": kind.__name__, "input_schema": schema}]


def test_a_generic_and_recursive_model_is_checked_as_pydantic_would():
    tools = Toolset([Page[int]])
    (definition,) = tools.definitions("anthropic")
    assert list(definition["input_schema"]["properties"]) == ["n", "word", "next"]
    assert checked(tools, {"n": 1, "word": "é", "next": {"n": 2}}, definition["name"]).ok
    assert not checked(tools, {"n": 1, "next": {"n": "x"}}, definition["name"]).ok


@pytest.mark.parametrize(
    ("tools", "advice"),
    [
        (double, r"Toolset\(\[double\]\)"),
        (partial(double), r"Toolset\(\[double\]\)"),
        (Model, r"Toolset\(\[Model\]\)"),
        (Toolset([double]), "in a list"),
        ([pydantic.RootModel[list[int]]], "make it a field"),
        ([dataclasses.make_dataclass("Job", [("lock", type(iter(())))])], "'Job' has no JSON schema"),
    ],
)
def test_a_slip_is_told_what_to_do(tools, advice):
    with pytest.raises(ValueError, match=advice):
        Toolset(tools)

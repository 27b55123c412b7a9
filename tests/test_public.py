"""A public class shows only what is documented, both in the reference and in an editor."""

import inspect
import re
from pathlib import Path

import pytest

import streamcalls

DOCS = Path(__file__).parent.parent / "docs"
REFERENCE = (DOCS / "api.md").read_text(encoding="utf-8")
WORDS_IN_REFERENCE = {word for code in re.findall(r"`([^`\n]+)`", REFERENCE) for word in re.findall(r"\w+", code)}
PUBLIC = {name: getattr(streamcalls, name) for name in streamcalls.__all__}
CLASSES = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}


def members_of(kind):
    """The public names that our own code gives a class, but not those that it gets from `dict` or `Exception`."""
    names = set()
    for base in kind.__mro__:
        if base.__module__.partition(".")[0] == "streamcalls":
            names.update(vars(base), inspect.get_annotations(base))
            if inspect.isfunction(initialiser := vars(base).get("__init__")):
                names.update(re.findall(r"\bself\.(\w+)(?::[^=\n]+)? = ", inspect.getsource(initialiser)))
    return sorted(name for name in names if not name.startswith("_"))


def describes(docstring, name):
    return bool(re.search(rf"`{name}`|^ *\**{name}: ", docstring or "", re.MULTILINE))


MEMBERS = [(name, member) for name, kind in CLASSES.items() for member in members_of(kind)]


def test_every_sort_of_member_is_found():
    inherited, field, only_annotated = ("Parser", "feed"), ("ToolCall", "raw"), ("StreamError", "turn")
    assert {inherited, field, only_annotated, ("StreamError", "code"), ("Turn", "text")} <= set(MEMBERS)


def test_the_reference_names_every_member():
    assert [(name, member) for name, member in MEMBERS if member not in WORDS_IN_REFERENCE] == []


def test_every_class_and_function_has_a_docstring_of_its_own():
    assert [name for name, value in (CLASSES | FUNCTIONS).items() if not value.__doc__] == []


@pytest.mark.parametrize("name", CLASSES)
def test_every_member_has_a_docstring_or_is_described_by_its_class(name):
    kind = CLASSES[name]
    undescribed = []
    for member in members_of(kind):
        value = getattr(kind, member, None)
        has_docstring = (inspect.isroutine(value) or isinstance(value, property)) and value.__doc__
        if not has_docstring and not describes(kind.__doc__, member):
            undescribed.append(member)
    assert undescribed == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_every_argument(name):
    function = FUNCTIONS[name]
    arguments = set(inspect.signature(function).parameters) - {"options"}  # The docstring of `wrap` lists each option.
    assert [argument for argument in arguments if not describes(function.__doc__, argument)] == []

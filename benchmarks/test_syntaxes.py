"""Every raw-text syntax: beside Hermes, as the input grows, and through each interface."""

import json

import pytest

from tests.support.syntaxes import SYNTAXES, WRITERS
from tests.support.wires import cut

from . import forms, ours
from .inputs import INPUTS, TOOL_LIST, script
from .test_breadth import INTERFACES

# One syntax for each reader. The others differ from these only in their markers.
READERS = ["hermes", "mistral", "xlam", "qwen3-xml", "minimax-m3", "gemma4", "llama4-pythonic", "harmony"]


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("name", INPUTS)
def test_syntaxes(measure, name, syntax):
    given, versus = forms.text(name, syntax), syntax != "hermes" and ("hermes", name)
    measure(
        "Syntaxes", syntax, name, lambda: ours.sync(given, syntax=syntax), name=name, chunks=len(given), versus=versus
    )


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("size", ["10 KB", "1 MB"])
@pytest.mark.parametrize("shape", ["source code", "records"])
def test_syntaxes_by_size(measure, shape, size, syntax):
    name = f"{shape}, {size}"
    given, versus = forms.text(name, syntax), size != "10 KB" and (syntax, f"{shape}, 10 KB")
    row = "Syntaxes by size", syntax, name
    measure(*row, lambda: ours.sync(given, syntax=syntax), name=name, chunks=len(given), versus=versus)


@pytest.mark.parametrize("size", ["10 KB", "1 MB"])
def test_a_call_in_reasoning(measure, size):
    name = f"source code, {size}"
    given, versus = cut(f"<think>{WRITERS['hermes'](script(name).calls)}<|im_end|>"), size != "10 KB"
    row = "Syntaxes by size", "hermes, in reasoning", name
    base = versus and (row[1], "source code, 10 KB")
    measure(*row, lambda: ours.sync(given, syntax="hermes"), name=name, chunks=len(given), versus=base)


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("syntax", READERS)
def test_interfaces(measure, syntax, interface):
    name = "records, 1 KB"
    given, read, versus = forms.text(name, syntax), INTERFACES[interface], interface != "sync" and (syntax, "sync")
    row = "Interfaces", syntax, interface
    measure(*row, lambda: read(given, syntax=syntax), name=name, chunks=len(given), versus=versus)


@pytest.mark.parametrize("syntax", READERS)
def test_the_command(measure, tmp_path, syntax):
    name, text, tools = "records, 100 KB", tmp_path / "text", tmp_path / "tools.json"
    text.write_text("".join(forms.text(name, syntax)), encoding="utf-8")
    tools.write_text(json.dumps(TOOL_LIST))
    arguments = [text, "--tools", tools, "--syntax", syntax]
    measure("The command, by input", syntax, name, lambda: ours.command(*arguments), name=name)

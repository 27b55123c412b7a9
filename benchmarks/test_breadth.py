"""Every wire, input form and interface."""

import json

import pytest

from tests.support.sdks import Mock
from tests.support.wires import WIRES

from . import forms, ours
from .inputs import INPUTS, SMALL, TOOL_LIST, script

CODE = "source code, 10 KB"


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("form", forms.BY_NAME)
@pytest.mark.parametrize("name", [name for name in INPUTS if "braces" not in name])
def test_wires(measure, name, form, wire):
    given = forms.BY_NAME[form](name, wire)
    base = f"**{WIRES[0]}, {form}**"
    row, versus = (base, None) if wire == WIRES[0] else (f"· {wire}, {form}", (base, name))
    measure("Wires", row, name, lambda: ours.sync(given), name=name, chunks=len(given), versus=versus)


@pytest.mark.parametrize("is_sdk", [False, True])
@pytest.mark.parametrize("name", [CODE, "text only, 10 KB"])
@pytest.mark.parametrize("wire", WIRES)
def test_each_wire_beside_its_own_sdk(measure, wire, name, is_sdk):
    """The SDK only makes its event objects: it is not asked to put the calls together."""
    mock = Mock(body := forms.body(name, wire))
    if is_sdk:
        count = len(mock.chunks(wire))
        read, column = lambda: len(mock.chunks(wire)) == count and script(name).calls, f"its SDK, {name}"
    else:
        read, column = lambda: ours.sync(body), name
    measure("Wires beside their SDKs", wire, column, read, name=name, chunks=len(body), versus=is_sdk and (wire, name))


@pytest.mark.parametrize("way", ["its response", "the SDK's stream"])
@pytest.mark.parametrize("name", [SMALL, CODE])
@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "anthropic"])
def test_an_http_response_beside_the_sdks_stream(measure, wire, name, way):
    """From the request to the calls."""
    mock, fast = Mock(body := forms.body(name, wire)), f"its response, {name}"

    def read():
        stream = mock.ask(wire)
        return ours.sync(stream.response if way == "its response" else stream)

    versus = way != "its response" and (wire, fast)
    measure("An HTTP response", wire, f"{way}, {name}", read, name=name, chunks=len(body), versus=versus)


INTERFACES = {
    "sync": ours.sync,
    "push": ours.push,
    "async": ours.asynchronous,
    "live": ours.live,
    "run": ours.run,
    "parse": ours.parse,
}
SOURCES = [(f"{wire}, {form}", wire, form) for wire in WIRES for form in forms.BY_NAME]


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize(("row", "kind", "form"), SOURCES, ids=[row for row, _, _ in SOURCES])
def test_interfaces(measure, row, kind, form, interface):
    if interface == "parse" and form != "bytes":
        pytest.skip("parse takes a whole body")
    name = "records, 1 KB"
    given = forms.BY_NAME[form](name, kind)
    read, versus = INTERFACES[interface], interface != "sync" and (row, "sync")
    measure("Interfaces", row, interface, lambda: read(given), name=name, chunks=len(given), versus=versus)


@pytest.mark.parametrize("flags", [[], ["--live"]], ids=["plain", "live"])
@pytest.mark.parametrize("name", [SMALL, "source code, 1 MB"])
def test_the_command(measure, tmp_path, name, flags):
    (tmp_path / "body").write_bytes(b"".join(forms.shared(name, "bytes")))
    row = " ".join(["streamcalls", *flags])
    measure("The command", row, name, lambda: ours.command(tmp_path / "body", *flags), name=name)


@pytest.mark.parametrize("kind", WIRES)
def test_the_command_on_each_wire(measure, tmp_path, kind):
    name, body, tools = "records, 100 KB", tmp_path / "body", tmp_path / "tools.json"
    body.write_bytes(b"".join(forms.body(name, kind)))
    tools.write_text(json.dumps(TOOL_LIST))
    arguments = [body, "--tools", tools]
    measure("The command, by input", kind, name, lambda: ours.command(*arguments), name=name)

"""Every example in the docs runs, through the real openai client against a loopback server."""

import asyncio
import doctest
import inspect
import os
import re
import subprocess
import sys

import pytest

import streamcalls
from streamcalls._reading.options import Options

from .support import docs
from .support.docs import MANUAL, PAGES, ROOT
from .support.loopback import serve
from .support.reading import declare, outcomes
from .support.sdks import QUESTION, WIRE_OF, Mock
from .support.syntaxes import SYNTAXES
from .support.wires import Script, body_of, chat_response, chunk, cut, dumps, events_of, piece

EXAMPLES = {name: code for name, code in docs.EXAMPLES.items() if not docs.has_its_own_test(code)}
FIVE = [("get_current_weather", {"location": city}) for city in ("San Francisco", "Paris", "Beijing")]
FIVE += [("get_capital", {"country": country}) for country in ("Germany", "India")]
TWO = [("get_temperature", {"date": "2024-04-25", "location": "Ohio {US}"}), ("get_moon_phase", {"date": "2024-04-25"})]
SAILINGS = [{"port": "Oban", "leaves": "07:30:00"}, {"port": "Craignure", "leaves": "08:45:00"}]
OPEN = {"type": "object", "additionalProperties": True}


def without_ids(calls):
    for name, arguments in calls:
        yield from (piece("", part) for part in cut(name))
        yield from (piece(part, "") for part in cut(dumps(arguments)))
    yield chunk("tool_calls")


def model(request):
    """Calls the tools, and answers once it has their results."""
    is_gray_swan = "get_moon_phase" in dumps(request)
    script = Script(text="Done.") if len(request["messages"]) > 1 else Script(TWO if is_gray_swan else FIVE)
    if "tool_choice" in request:
        script = Script([("Timetable", {"sailings": SAILINGS})])
    if "response_format" in request:
        script = Script(text=dumps({"sailings": SAILINGS}))
    if not request.get("stream"):
        response = chat_response(script)
        for call in (is_gray_swan and response["choices"][0]["message"]["tool_calls"]) or ():
            del call["id"]
        return response
    return body_of(
        "openai-chat", without_ids(TWO) if is_gray_swan and script.calls else events_of("openai-chat", script)
    )


def run(code):
    """Returns the example's variables, and the requests that the server got."""
    import openai

    def get_current_weather(location):
        return location

    def get_capital(country):
        return country

    with serve(model) as server, openai.OpenAI(api_key="dummy", base_url=server.url) as client:
        names = {
            "asyncio": asyncio,
            "streamcalls": streamcalls,
            "client": client,
            "async_client": Mock(body_of("openai-chat", events_of("openai-chat", Script(FIVE))), is_async=True).openai,
            "model": "m",
            "messages": [{"role": "user", "content": "Hi"}],
            "tools": declare(get_current_weather=OPEN, get_capital=OPEN),
            "body": model({"messages": [], "stream": True}),
            "get_current_weather": get_current_weather,
            "get_capital": get_capital,
        }
        exec(code, names)
    return names, server.requests


def test_each_example_that_has_its_own_test_is_found_once():
    assert len({docs.example(name) for name in docs.WORDS_OF}) == len(docs.WORDS_OF)


@pytest.mark.integration
@pytest.mark.parametrize("code", EXAMPLES.values(), ids=EXAMPLES)
def test_an_example_runs_and_has_an_effect(code, capsys):
    names, _ = run(code)
    assert capsys.readouterr().out or len(names["messages"]) > 1 or len(names.get("calls", ())) == 5 or "assert" in code


@pytest.mark.integration
@pytest.mark.parametrize("is_streamed", [True, False])
@pytest.mark.parametrize(("marker", "calls"), [("Beijing", FIVE), ("get_moon_phase", TWO)])
def test_the_worked_examples_are_two_request_conversations(marker, calls, is_streamed, capsys):
    (code,) = (code for code in EXAMPLES.values() if marker in code)
    if not is_streamed:
        code = code.replace(", stream=True", "").replace("streamcalls.wrap", "streamcalls.parse")
    names, (_, second) = run(code)
    _, assistant, *results = second["messages"]
    assert [call["function"] for call in assistant["tool_calls"]] == [
        {"name": name, "arguments": dumps(arguments)} for name, arguments in calls
    ]
    for result, call, (name, arguments) in zip(results, assistant["tool_calls"], calls, strict=True):
        value = names[name](**arguments)
        assert (result["tool_call_id"], result["content"]) == (
            call["id"],
            value if type(value) is str else dumps(value),
        )
    assert capsys.readouterr().out == "Done.\n"


@pytest.mark.integration
def test_the_output_page_prints_each_sailing(capsys):
    run(EXAMPLES["output-0"])
    assert capsys.readouterr().out == "Oban 7\nCraignure 8\n"


TYPED_NAMES = """
import openai
from openai.types.chat import ChatCompletionMessageParam, ChatCompletionToolParam

client, model = openai.OpenAI(), "m"
messages: list[ChatCompletionMessageParam] = []
tools: list[ChatCompletionToolParam] = []

def get_current_weather(location: str) -> int: return 18
def get_capital(country: str) -> str: return "Berlin"
"""


@pytest.mark.integration
@pytest.mark.parametrize(
    "checker", [["mypy", "--strict"], ["pyright", "--pythonpath", sys.executable]], ids=lambda c: c[0]
)
def test_the_readmes_examples_pass_type_checks(checker, tmp_path):
    """They are only read, never run. Each is a module of its own, as it would be for a user."""
    examples = {name: code for name, code in EXAMPLES.items() if name.startswith("README")}
    for name, code in examples.items():
        (tmp_path / f"{name.replace('-', '_')}.py").write_text(f"import streamcalls\n{TYPED_NAMES}{code}", "utf-8")
    # Without the last, pyright's launcher looks for a newer version online.
    settings = {"MYPYPATH": str(ROOT), "PYTHONPATH": str(ROOT), "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
    command = [sys.executable, "-m", *checker, "."]
    checked = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | settings)
    assert examples and checked.returncode == 0, checked.stdout


PUBLIC = {name: getattr(streamcalls, name) for name in streamcalls.__all__}
DOCSTRINGS = {name: value.__doc__ or "" for name, value in PUBLIC.items()}
DOCSTRINGS |= {
    f"{name}.{member}": getattr(value, member).__doc__ or ""
    for name, value in PUBLIC.items()
    if isinstance(value, type)
    for member in vars(value)
    if not member.startswith("_")
}
MAIN_NAMES = {"wrap", "awrap", "parse", "Parser", "LiveParser", "Stream.run", "relay", "Toolset"}


@pytest.mark.parametrize("name", sorted(MAIN_NAMES | {name for name, text in DOCSTRINGS.items() if ">>>" in text}))
def test_a_docstrings_example_runs(name):
    example = doctest.DocTestParser().get_doctest(DOCSTRINGS[name], {"streamcalls": streamcalls, **PUBLIC}, name, "", 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_help_on_wrap_explains_every_option():
    options = {*inspect.signature(streamcalls.wrap).parameters, *Options.__annotations__}
    assert [name for name in options - {"options"} if f"    {name}: " not in streamcalls.wrap.__doc__] == []


TOOL = {"name": "f", "parameters": OPEN}
CLIENTS = {
    "openai-chat": ("openai", declare(f=OPEN)),
    "mistral": ("mistral", declare(f=OPEN)),
    "openai-responses": ("openai", [{"type": "function", **TOOL}]),
    "anthropic": ("anthropic", [{"name": "f", "input_schema": OPEN}]),
    "gemini": ("gemini", [{"function_declarations": [{"name": "f", "parameters_json_schema": OPEN}]}]),
    "bedrock-converse": ("bedrock", [{"toolSpec": {"name": "f", "inputSchema": {"json": OPEN}}}]),
    "cohere": ("cohere", declare(f=OPEN)),
    "ollama": ("ollama", declare(f=OPEN)),
    "gemini-interactions": ("gemini", [{"type": "function", **TOOL}]),
}
LINES = re.findall(r"\| `([\w-]+)` \| `(client\..*)` \|", MANUAL)


@pytest.mark.integration
@pytest.mark.parametrize(("sdk", "row"), list(zip(CLIENTS, LINES, strict=True)), ids=CLIENTS)
def test_each_providers_line_works(sdk, row):
    wire, (client, tools) = WIRE_OF[sdk], CLIENTS[sdk]
    events = (
        [piece('{"a": 1}', "f", "1"), chunk("stop")] if sdk == "mistral" else events_of(wire, Script([("f", {"a": 1})]))
    )
    mock, messages = Mock(body_of(wire, events)), [QUESTION.get(sdk, {"role": "user", "content": "Hi"})]
    response = eval(row[1], {"client": getattr(mock, client), "model": "m", "messages": messages, "tools": tools})
    with streamcalls.wrap(response, tools) as stream:
        list(stream)
    assert (stream.turn.wire, outcomes(stream.turn)) == (row[0], [("f", {"a": 1})])


def test_the_reference_is_whole_and_links_lead_somewhere():
    assert all(re.search(rf"`{name}\b", PAGES[ROOT / "docs" / "api.md"]) for name in streamcalls.__all__)
    assert all(f"`{syntax}`" in MANUAL for syntax in SYNTAXES)
    for path, page in PAGES.items():
        for target, anchor in re.findall(r"\]\(([\w/.-]+)#?([\w-]*)\)", page):
            linked = (path.parent / target).resolve()
            headings = re.findall(r"^#+ (.*)", PAGES.get(linked, ""), re.MULTILINE)
            assert linked.exists() and anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]

"""Images and files in results: what reaches the server through each real SDK."""

import base64
import json
import pickle

import pydantic
import pytest

import streamcalls
from streamcalls import Media

from ..support.sdks import WIRE_OF, Mock
from ..support.wires import Script, response_of

DATA = b"\x89PNG\r\n\x1a\n\xff\xfe\xfb"
TEXT = base64.b64encode(DATA).decode()
START = TEXT[:8]  # The same in both of base64's alphabets.
PNG, PDF, WAV = (Media(DATA, name) for name in ("image/png", "application/pdf", "audio/wav"))
WIRES = list(dict.fromkeys(WIRE_OF.values()))
IMAGE_URL = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{TEXT}"}}
SOURCE = {"type": "base64", "media_type": "image/png", "data": TEXT}
# Where the image is among the messages that follow the model's own, and its form there.
PLACES = {
    "openai-chat": ([2, "content", 1], IMAGE_URL),
    "mistral": ([2, "content", 1], IMAGE_URL),
    "cohere": ([2, "content", 1], IMAGE_URL),
    "openai-responses": ([1, "output", 1], {"type": "input_image", "image_url": PNG.url, "detail": "auto"}),
    "anthropic": ([0, "content", 0, "content", 1], {"type": "image", "source": SOURCE}),
    "gemini": (
        [0, "parts", 0, "functionResponse", "parts", 0, "inline_data", "data"],
        base64.urlsafe_b64encode(DATA).decode(),
    ),
    "bedrock-converse": (
        [0, "content", 0, "toolResult", "content", 1],
        {"image": {"format": "png", "source": {"bytes": TEXT}}},
    ),
    "ollama": ([0, "images"], [TEXT]),
    "gemini-interactions": ([1, "result", 1], {"type": "image", "mime_type": "image/png", "data": TEXT}),
}


def turn_after(wire, *results, **changes):
    response = response_of(wire, Script([("f", {"n": n}) for n in range(len(results))])) | changes
    turn = streamcalls.parse(response, [{"name": "f", "parameters": {"required": ["n"]}}])
    turn.run({"f": lambda n: results[n]})
    return turn


def sent_through(sdk, messages):
    mock = Mock(response_of(WIRE_OF[sdk], Script(text="Hi")))
    mock.reply |= {"model": "m", "created": 0, "id": "1"} if sdk == "mistral" else {}
    mock.ask(sdk, messages, stream=False)
    (request,) = mock.requests
    return request.get("messages", request.get("input", request.get("contents")))[2:]


@pytest.mark.integration
@pytest.mark.parametrize("sdk", PLACES)
def test_an_image_reaches_the_server_in_its_own_form(sdk):
    sent = found = sent_through(sdk, turn_after(WIRE_OF[sdk], ["The window:", PNG], "done").messages())
    path, form = PLACES[sdk]
    for step in path:
        found = found[step]
    assert found == form
    assert [json.dumps(sent).count(text) for text in ("The window:", "done", START)] == [1, 1, 1]


@pytest.mark.integration
@pytest.mark.parametrize("sdk", [sdk for sdk in PLACES if sdk != "mistral"])
def test_every_file_is_sent_or_told_of(sdk):
    others = [
        Media(b"a,b\xff", "text/csv; charset=utf-8"),
        Media(b"PK", "application/zip"),
        Media(DATA[:6], "IMAGE/JPG"),
    ]
    sent = json.dumps(sent_through(sdk, turn_after(sdk, [PDF, WAV, *others], PDF).messages()))
    files = {"anthropic": 3, "bedrock-converse": 3, "cohere": 1, "ollama": 1}.get(sdk, 4)
    assert (sent.count(START), sent.count("cannot be sent to you")) == (files, 5 - files)
    assert "a,b" in sent and "application/zip" in sent and "JPG" not in sent


@pytest.mark.integration
@pytest.mark.parametrize(
    ("wire", "key"), [("openai-chat", "content"), ("openai-responses", "output"), ("anthropic", "content")]
)
def test_the_sdks_that_check_nothing_have_types_that_agree(wire, key):
    from anthropic.types import MessageParam
    from openai.types.chat import ChatCompletionUserMessageParam
    from openai.types.responses.response_input_param import FunctionCallOutput

    kinds = {
        "openai-chat": ChatCompletionUserMessageParam,
        "openai-responses": FunctionCallOutput,
        "anthropic": MessageParam,
    }
    message, adapter = turn_after(wire, ["See:", PNG, PDF, WAV]).messages()[-1], pydantic.TypeAdapter(kinds[wire])
    assert json.loads(json.dumps(adapter.validate_python(message), default=list)) == message
    assert isinstance(message[key], list)


@pytest.mark.parametrize("wire", ["gemini", "bedrock-converse"])
def test_a_result_that_goes_as_json_is_the_messages_own(wire):
    turn = turn_after(wire, {"rows": [7777]})
    (part,) = turn.messages()[1].get("parts") or turn.messages()[1]["content"]
    value = (
        part["functionResponse"]["response"]["output"] if wire == "gemini" else part["toolResult"]["content"][0]["json"]
    )
    value["rows"].clear()
    assert "7777" in json.dumps(turn.messages())


def test_bedrocks_documents_have_different_names():
    results = turn_after("bedrock-converse", [PDF, PDF], PDF).messages()[1]["content"]
    assert len({block["document"]["name"] for one in results for block in one["toolResult"]["content"]}) == 3


def test_an_older_gemini_gets_its_image_after_the_answers():
    _, answers, files = turn_after("gemini", PNG, modelVersion="gemini-2.5-flash").messages()
    assert "parts" not in answers["parts"][0]["functionResponse"]
    assert files["parts"][1] == {"inlineData": {"mimeType": "image/png", "data": TEXT}}


@pytest.mark.parametrize("wire", WIRES)
def test_a_stored_turn_keeps_its_media(wire):
    turn = turn_after(wire, PNG, ["See:", PNG])
    for loaded in (pickle.loads(pickle.dumps(turn)), streamcalls.Turn.from_json(turn.to_json())):
        assert (loaded.messages(), loaded.results) == (turn.messages(), turn.results)


def test_an_image_that_the_wire_refuses_does_not_pass_for_a_png():
    (answer,) = turn_after("anthropic", Media(b"II*\0\x08\0\0\0", "image/png")).messages()[-1]["content"]
    assert "image/tiff" in str(answer["content"]) and "cannot be sent" in str(answer["content"])

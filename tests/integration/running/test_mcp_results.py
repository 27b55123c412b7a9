"""An MCP server's results, as its SDK's objects."""

import base64

import pytest
from mcp import types as mcp

import streamcalls
from streamcalls import Media

from ...running.test_media import DATA, PDF, PNG, SOURCE, TEXT, turn_after

IMAGE = mcp.ImageContent(data=TEXT, mime_type="image/png")


@pytest.mark.parametrize(
    ("result", "same_as"),
    [
        ({"content": [mcp.TextContent(text="a"), mcp.TextContent(text="b")], "structured_content": {"c": 1}}, "a\nb"),
        ({"content": [], "structured_content": {"c": 1}}, {"c": 1}),
        ({"content": [IMAGE, mcp.TextContent(text="after")]}, [PNG, "after"]),
        ({"content": [mcp.EmbeddedResource(resource={"uri": "a:b", "text": "a"})]}, "a"),
        ({"content": [mcp.EmbeddedResource(resource={"uri": "a:b", "blob": TEXT, "mimeType": PDF.media_type})]}, PDF),
        ({"content": [mcp.ResourceLink(name="a", uri="a:b")]}, {"name": "a", "uri": "a:b", "type": "resource_link"}),
        ({"content": [mcp.TextContent(text="No.")], "is_error": True}, streamcalls.ToolError("No.")),
    ],
)
def test_an_mcp_result(result, same_as):
    assert (
        turn_after("anthropic", mcp.CallToolResult(**result)).messages() == turn_after("anthropic", same_as).messages()
    )


def test_an_errors_image_follows_the_answers_on_anthropic():
    failed = mcp.CallToolResult(content=[IMAGE], is_error=True)
    error, done, _, image = turn_after("anthropic", failed, "done").messages()[1]["content"]
    assert (error["is_error"], type(error["content"]), done["content"], image["source"]) == (True, str, "done", SOURCE)


@pytest.mark.parametrize("label", ["image/png", "image/gif", "application/octet-stream"])
@pytest.mark.parametrize(
    ("data", "kind"),
    [(DATA, "png"), (b"\xff\xd8\xff\xdb", "jpeg"), (b"GIF87a", "gif"), (b"RIFF\n\0\0\0WEBPVP8 ", "webp")],
)
def test_an_image_goes_under_the_type_of_its_bytes(data, kind, label):
    block = {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": label}
    for result in (Media(data, label), mcp.CallToolResult(content=[block])):
        (answer,) = turn_after("anthropic", result).messages()[-1]["content"]
        assert answer["content"][0]["source"]["media_type"] == f"image/{kind}"

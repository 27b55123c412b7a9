"""Definitions that no wire should be sent."""

import pytest

from streamcalls import Toolset


def test_a_hosted_servers_token_goes_to_no_other_provider():
    server = {"type": "mcp", "server_label": "files", "authorization": "secret"}
    assert Toolset([server]).definitions("openai-responses") == [server]
    with pytest.raises(ValueError, match="hosted MCP server") as refusal:
        Toolset([server]).definitions("anthropic")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("rule", [{"maxProperties": 1}, {"not": {"required": ["a", "b"]}}])
def test_a_tool_whose_keys_exclude_each_other_is_strict_only_where_keys_may_be_left_out(rule):
    schema = {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "string"}}, **rule}
    toolset = Toolset([{"name": "f", "inputSchema": schema}])
    assert "not" not in toolset.definitions("anthropic", strict=True)[0]["input_schema"]
    with pytest.raises(ValueError, match="'f'.*all its keys"):
        toolset.definitions("openai-chat", strict=True)

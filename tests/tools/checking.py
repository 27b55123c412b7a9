"""Verdicts on arguments, through a whole response."""

import streamcalls

from ..support.wires import Script, chat_response


def shape(**properties):
    return {"type": "object", "properties": properties}


def tool(schema, name="f"):
    return {"name": name, "input_schema": schema}


def checked(tools, arguments, name="f"):
    return streamcalls.parse(chat_response(Script([(name, arguments)])), tools).calls[0]


def judged(schema, value):
    """The call that gives `value` to a property `v` of that schema."""
    return checked([tool(shape(v=schema))], {"v": value})

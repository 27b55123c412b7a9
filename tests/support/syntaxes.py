"""Calls as each family of models writes them."""

import json

from .wires import dumps


def envelope(name, arguments, key="arguments"):
    return dumps({"name": name, key: arguments})


def raw_value(value):
    return value if isinstance(value, str) else dumps(value)


def qwen_xml(name, arguments):
    parameters = "".join(f"<parameter={key}>\n{raw_value(value)}\n</parameter>\n" for key, value in arguments.items())
    return f"<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call>"


def glm(name, arguments):
    pairs = "".join(
        f"<arg_key>{key}</arg_key><arg_value>{raw_value(value)}</arg_value>" for key, value in arguments.items()
    )
    return f"<tool_call>{name}{pairs}</tool_call>"


def dsml(section, mark="｜DSML｜"):
    def parameter(key, value):
        head = f'name="{key}" string="{dumps(isinstance(value, str))}"'
        return f"<{mark}parameter {head}>{raw_value(value)}</{mark}parameter>\n"

    def invoke(name, arguments):
        return (
            f'<{mark}invoke name="{name}">\n{"".join(parameter(*pair) for pair in arguments.items())}</{mark}invoke>\n'
        )

    return each(invoke, f"<{mark}{section}>\n", f"</{mark}{section}>")


def kimi_k3(name, arguments):
    def element(tag, attributes, body):
        return f"<|open|>{tag} {attributes}<|sep|>{body}<|close|>{tag}<|sep|>"

    typed = ((f'key="{key}" type="{json_type(value)}"', raw_value(value)) for key, value in arguments.items())
    return element("call", f'tool="{name}" index="1"', "".join(element("argument", *pair) for pair in typed))


def json_type(value):
    names = {str: "string", bool: "boolean", list: "array", dict: "object", type(None): "null"}
    return names.get(type(value), "number")


def gemma(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{gemma(member)}" for key, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(gemma, value)) + "]"
    return f'<|"|>{value}<|"|>' if isinstance(value, str) else json.dumps(value)


def pythonic(name, arguments):
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def each(write, before="", after="", between=""):
    return lambda calls: before + between.join(write(*call) for call in calls) + after


def deepseek(write):
    def call(name, arguments):
        return f"<｜tool▁call▁begin｜>{write(name, dumps(arguments))}<｜tool▁call▁end｜>"

    return each(call, "<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>")


def kimi_k2(calls):
    body = "".join(
        f"<|tool_call_begin|>functions.{name}:{at}<|tool_call_argument_begin|>{dumps(arguments)}<|tool_call_end|>"
        for at, (name, arguments) in enumerate(calls)
    )
    return f"<|tool_calls_section_begin|>{body}<|tool_calls_section_end|>"


def harmony(name, arguments):
    return f"<|channel|>commentary to=functions.{name} <|constrain|>json<|message|>{dumps(arguments)}<|call|>"


WRITERS = {
    "hermes": each(lambda *call: f"<tool_call>\n{envelope(*call)}\n</tool_call>", between="\n"),
    "qwen3-xml": each(qwen_xml, between="\n"),
    "llama3-json": each(lambda *call: envelope(*call, "parameters"), between="; "),
    "llama4-pythonic": each(pythonic, "[", "]", ", "),
    "mistral-v3": each(envelope, "[TOOL_CALLS] [", "]", ", "),
    "mistral": each(lambda name, arguments: f"[TOOL_CALLS]{name}[ARGS]{dumps(arguments)}"),
    "deepseek-v3": deepseek(lambda name, text: f"function<｜tool▁sep｜>{name}\n```json\n{text}\n```"),
    "deepseek-v3.1": deepseek(lambda name, text: f"{name}<｜tool▁sep｜>{text}"),
    "deepseek-v3.2": dsml("function_calls"),
    "deepseek-v4": dsml("tool_calls"),
    "deepseek-v4.1": dsml("calls", "｜DSML｜ "),
    "kimi-k2": kimi_k2,
    "kimi-k3": each(kimi_k3, "<|open|>tools<|sep|>", "<|close|>tools<|sep|>"),
    "glm": each(glm),
    "gemma4": each(lambda name, arguments: f"<|tool_call>call:{name}{gemma(arguments)}<tool_call|>"),
    "harmony": each(harmony, between="<|start|>assistant"),
}
SYNTAXES = list(WRITERS)


def tools_for(calls):
    """Schemas that state each argument's type, which the tag syntaxes need."""
    properties = {}
    for name, arguments in calls:
        properties.setdefault(name, {}).update({key: {"type": json_type(value)} for key, value in arguments.items()})
    return [{"name": name, "parameters": {"type": "object", "properties": typed}} for name, typed in properties.items()]

"""Calls as each family of models writes them."""

import json
from itertools import starmap

from .wires import dumps


def envelope(name, arguments, key="arguments"):
    return dumps({"name": name, key: arguments})


def raw_value(value):
    return value if isinstance(value, str) else dumps(value)


def qwen_xml(tag="tool_call", gap="\n"):
    def call(name, arguments):
        parameters = (
            f"<parameter={key}>{gap}{raw_value(value)}{gap}</parameter>\n" for key, value in arguments.items()
        )
        return f"<{tag}>\n<function={name}>\n{''.join(parameters)}</function>\n</{tag}>"

    return each(call, between="\n")


def glm(spelling="{}", name_end="", section=""):
    def element(tag, body):
        return f"<{spelling.format(tag)}>{body}</{spelling.format(tag)}>"

    def call(name, arguments):
        pairs = (element("arg_key", key) + element("arg_value", raw_value(value)) for key, value in arguments.items())
        return element("tool_call", name + name_end + "".join(pairs))

    return each(call, f"<{section}>\n", f"\n</{section}>", "\n") if section else each(call)


def invokes(section, prefix=""):
    def parameter(key, value):
        return f'<{prefix}parameter name="{key}">{raw_value(value)}</{prefix}parameter>\n'

    def invoke(name, arguments):
        return f'<{prefix}invoke name="{name}">\n{"".join(starmap(parameter, arguments.items()))}</{prefix}invoke>\n'

    return each(invoke, f"<{section}>\n", f"</{section}>")


def minicpm(name, arguments):
    def param(key, value):
        text = raw_value(value)
        return f'<param name="{key}">{f"<![CDATA[{text}]]>" if "<" in text else text}</param>'

    return f'<function name="{name}">{"".join(starmap(param, arguments.items()))}</function>'


M3 = "]<]minimax[>["


def m3_members(value):
    if not isinstance(value, (dict, list)):
        return raw_value(value)
    pairs = value.items() if isinstance(value, dict) else (("item", member) for member in value)
    return "".join(f"{M3}<{key}>{m3_members(member)}{M3}</{key}>" for key, member in pairs)


def muse(name, arguments):
    return f" to={name}<|message|>" + invokes("atem:function_calls", "atem:")([(name, arguments)])


def inkling(name, arguments):
    return f"<|message_model|>{name}<|content_invoke_tool_json|>{envelope(name, arguments, 'args')}<|end_message|>"


def solar(name, arguments):
    return f"<|tool_call:begin|>Ab3<|tool_call:name|>{name}<|tool_call:args|>{dumps(arguments)}<|tool_call:end|>"


def solar2(name, arguments):
    pairs = (
        f"<|tool_arg:start|>{key}<|tool_arg:value|>{raw_value(value)}<|tool_arg:end|>\n"
        for key, value in arguments.items()
    )
    return f"<|tool_call:start|>{name}\n{''.join(pairs)}<|tool_call:end|>"


def cohere(name, arguments):
    return dumps({"tool_call_id": "0", "tool_name": name, "parameters": arguments})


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


def gemma(value, mark='<|"|>'):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{gemma(member, mark)}" for key, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(gemma(member, mark) for member in value) + "]"
    return f"{mark}{value}{mark}" if isinstance(value, str) else json.dumps(value)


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


def enveloped(opener, closer="", between=""):
    return each(lambda *call: f"{opener}{envelope(*call)}{closer}", between=between)


def listed(write, opener="", closer=""):
    return each(write, f"{opener}[", f"]{closer}", ", ")


WRITERS = {
    **dict.fromkeys(["hermes", "granite4", "reka"], enveloped("<tool_call>\n", "\n</tool_call>", "\n")),
    **dict.fromkeys(["qwen3-xml", "granite4.2"], qwen_xml()),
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
    **dict.fromkeys(["glm", "laguna", "ling", "spark"], glm()),
    "gemma4": each(lambda name, arguments: f"<|tool_call>call:{name}{gemma(arguments)}<tool_call|>"),
    "harmony": each(harmony, between="<|start|>assistant"),
    "seed-oss": qwen_xml("seed:tool_call", gap=""),
    "zaya": qwen_xml("zyphra_tool_call"),
    "mimo": qwen_xml(gap=""),
    "hy3": glm("{}:opensource", "<tool_sep:opensource>", "tool_calls:opensource"),
    "k2-horizon": glm("ifm|{}", "\n", "ifm|tool_calls"),
    "minimax-m1": each(envelope, "<tool_calls>\n", "\n</tool_calls>", "\n"),
    "minimax-m2": invokes("minimax:tool_call"),
    "minimax-m3": each(
        lambda name, arguments: f'{M3}<invoke name="{name}">{m3_members(arguments)}{M3}</invoke>\n',
        f"{M3}<tool_call>\n",
        f"{M3}</tool_call>",
    ),
    "ernie": invokes("ernie:tool_call"),
    "dots": invokes("dots_function_call"),
    "muse": each(muse, between="<|eom|><|start|>assistant"),
    "minicpm5": each(minicpm, between="\n"),
    "lfm2": listed(pythonic, "<|tool_call_start|>", "<|tool_call_end|>"),
    "olmo3": each(pythonic, "<function_calls>", "</function_calls>", "\n"),
    "pythonic": listed(pythonic),
    "functiongemma": each(
        lambda name, arguments: f"<start_function_call>call:{name}{gemma(arguments, '<escape>')}<end_function_call>"
    ),
    "cohere": listed(cohere, "<|START_ACTION|>", "<|END_ACTION|>"),
    "nemotron-json": listed(envelope, "<TOOLCALL>", "</TOOLCALL>"),
    **dict.fromkeys(["hunyuan-a13b", "apriel"], listed(envelope, "<tool_calls>", "</tool_calls>")),
    "granite3": listed(envelope, "<|tool_call|>"),
    "granite-20b": enveloped("<function_call> ", between="\n"),
    "functools": listed(envelope, "functools"),
    "xlam": listed(envelope),
    "gigachat3": enveloped("<|message_sep|>\n\nfunction call<|role_sep|>\n"),
    "internlm": enveloped("<|action_start|><|plugin|>\n", "<|action_end|>"),
    "longcat": enveloped("<longcat_tool_call>\n", "\n</longcat_tool_call>"),
    "ergo": enveloped("<ctrl3>", "<ctrl4>"),
    "apertus": listed(lambda name, arguments: dumps({name: arguments}), "<|tools_prefix|>", "<|tools_suffix|>"),
    "function-tag": each(lambda name, arguments: f"<function={name}>{dumps(arguments)}</function>"),
    "inkling": each(inkling),
    "solar2": each(solar2, between="\n"),
    "solar": each(solar, "<|tool_calls|>"),
}
SYNTAXES = list(WRITERS)
WHOLE_ANSWERS = ["xlam", "pythonic"]  # They have no opener, so only the end of the turn shows that they are calls.


def schema_of(value):
    schema = {"type": json_type(value)}
    if isinstance(value, dict):
        schema["properties"] = {key: schema_of(member) for key, member in value.items()}
    elif isinstance(value, list) and value:
        schema["prefixItems"] = [*map(schema_of, value)]
    return schema


def tools_for(calls, is_deep=False):
    """Schemas that state each argument's type, which the tag syntaxes need. MiniMax M3 needs them at every depth."""
    properties = {}
    for name, arguments in calls:
        typed = {key: schema_of(value) if is_deep else {"type": json_type(value)} for key, value in arguments.items()}
        properties.setdefault(name, {}).update(typed)
    return [{"name": name, "parameters": {"type": "object", "properties": typed}} for name, typed in properties.items()]

"""The table of syntaxes."""

import re
from dataclasses import replace

from .gemma_calls import read_gemma
from .grammar import Syntax
from .harmony import read_addressed, read_messages
from .json_calls import Header, read_envelopes, read_headed
from .python_calls import read_pythonic
from .tag_calls import Tags, read_tagged

_HERMES = Syntax(
    models=r"qwen|qwq|hermes",
    read_call=read_envelopes,
    openers=("<tool_call>",),
    closer="</tool_call>",
    releases=("</tool_call>",),
    stops=("<|im_end|>", "<|endoftext|>", "<|eot_id|>"),
    assistant=("<|im_start|>assistant",),
    mention=re.compile(r"[`'\",.)]| [a-z]"),
    trims=True,
)
_MISTRAL = Syntax(
    models=r"mistral|ministral|magistral|devstral|codestral|pixtral|voxtral",
    read_call=read_headed,
    form=Header(("[ARGS]",), r"(?P<name>[^\[{]*)(?:\[CALL_ID\](?P<id>.*))?"),
    openers=("[TOOL_CALLS]",),
    releases=("}",),
    stops=("</s>",),
    assistant=("[/INST]", "[/TOOL_RESULTS]"),
    thinking=(("[THINK]", "[/THINK]"), ("<think>", "</think>")),
)
_DEEPSEEK = Syntax(
    models=r"deepseek.*v3[.-][12](?![\db])",
    read_call=read_headed,
    form=Header(("<｜tool▁sep｜>",), r"(?P<name>.*)"),
    section=("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"),
    openers=("<｜tool▁call▁begin｜>",),
    closer="<｜tool▁call▁end｜>",
    releases=("<｜tool▁call▁end｜>",),
    stops=("<｜end▁of▁sentence｜>",),
    assistant=("<｜Assistant｜>", "<｜tool▁output▁end｜>", "</function_results>"),
)


def _dsml(models: str, section: str, mark: str = "｜DSML｜") -> Syntax:
    end = f"</{mark}invoke>"
    return replace(
        _DEEPSEEK,
        models=models,
        read_call=read_tagged,
        form=Tags(">", f"<{mark}parameter", ">", f"</{mark}parameter>", end, has_attributes=True),
        section=(f"<{mark}{section}>", f"</{mark}{section}>"),
        openers=(f"<{mark}invoke",),
        closer=end,
        releases=(end, "/>"),
        trims=True,
    )


# A model's syntax is the first whose pattern fits its id, so the more particular rows come first.
SYNTAXES = {
    "deepseek-v4.1": _dsml(r"deepseek.*v4[.-]1(?![\db])", "calls", "｜DSML｜ "),
    "deepseek-v4": _dsml(r"deepseek.*v4", "tool_calls"),
    "deepseek-v3.2": _dsml(r"deepseek.*v3[.-]2(?![\db]|-exp)", "function_calls"),
    "deepseek-v3.1": _DEEPSEEK,
    "deepseek-v3": replace(
        _DEEPSEEK,
        models=r"deepseek.*(v3|r1)",
        form=Header(("```json",), r"\w*<｜tool▁sep｜>(?P<name>.*)"),
    ),
    "qwen3-xml": replace(
        _HERMES,
        models=r"qwen-?3(-coder|[.-][5-9](?![\d.]*b))",
        read_call=read_tagged,
        form=Tags(">", "<parameter=", ">", "</parameter>", "</function>", function="<function=", on_own_lines=True),
        openers=("<tool_call>", "<function="),
        ends_thinking=("<tool_call>", "<function="),
    ),
    "hermes": _HERMES,
    "glm": replace(
        _HERMES,
        models=r"glm-?(4[.-][5-9](?!b)|5)",
        read_call=read_tagged,
        form=Tags(
            "", "<arg_key>", "</arg_key>", "</arg_value>", "</tool_call>", value="<arg_value>", may_end_open=True
        ),
        stops=("<|user|>", "<|observation|>", "<|endoftext|>"),
        assistant=("<|assistant|>",),
        mention=Syntax.mention,  # A space and a word may be the name.
    ),
    "llama4-pythonic": Syntax(
        models=r"llama-?v?4(?![\d.]*b)",
        read_call=read_pythonic,
        leading="[",
        openers=("<|python_start|>",),
        closer="<|python_end|>",
        noise=("<|python_end|>",),
        releases=("]",),
        stops=("<|eot|>", "<|eom|>", "<|end_of_text|>"),
        assistant=("<|header_end|>",),
        thinking=(),
    ),
    "llama3-json": Syntax(
        models=r"llama-?v?3(?!\d*b)",
        read_call=read_envelopes,
        leading="{",
        openers=("<|python_tag|>",),
        releases=("}",),
        stops=("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>"),
        assistant=("<|end_header_id|>",),
        thinking=(),
    ),
    "mistral-v3": replace(
        _MISTRAL,
        models=r"mistral(:|-7b|-nemo|$)|mixtral|pixtral|codestral:|ministral-[38]b|stral.*(24\d\d|250[13]|v0\.\d)|small-?3\.1",
        read_call=read_envelopes,
        form=None,
    ),
    "mistral": _MISTRAL,
    "kimi-k3": Syntax(
        models=r"kimi-?k3",
        read_call=read_tagged,
        form=Tags(
            "<|sep|>",
            "<|open|>argument",
            "<|sep|>",
            "<|close|>argument<|sep|>",
            "<|close|>call<|sep|>",
            has_attributes=True,
            has_entities=True,
        ),
        section=("<|open|>tools<|sep|>", "<|close|>tools<|sep|>"),
        openers=("<|open|>call",),
        closer="<|close|>call<|sep|>",
        releases=("<|close|>call<|sep|>",),
        stops=("<|end_of_msg|>",),
        assistant=("<|open|>message",),
        thinking=(("<|open|>think<|sep|>", "<|close|>think<|sep|>"),),
        ends_thinking=("<|open|>response<|sep|>", "<|open|>tools<|sep|>"),
        noise=("<|open|>response<|sep|>", "<|close|>response<|sep|>", "<|close|>message<|sep|>"),
    ),
    "kimi-k2": Syntax(
        models=r"kimi-?k2",
        read_call=read_headed,
        form=Header(("<|tool_call_argument_begin|>",), r"(?P<id>(?:functions\.)?(?P<name>.*?)(?::\d+)?)"),
        section=("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
        openers=("<|tool_call_begin|>",),
        closer="<|tool_call_end|>",
        releases=("<|tool_call_end|>",),
        stops=("<|im_end|>",),
        assistant=("<|im_assistant|>",),
    ),
    "gemma4": Syntax(
        models=r"gemma-?4(?!b)",
        read_call=read_gemma,
        openers=("<|tool_call>",),
        closer="<tool_call|>",
        releases=("<tool_call|>",),
        stops=("<|tool_response>", "<turn|>", "<eos>"),
        assistant=("<|turn>model",),
        thinking=(("<|channel>thought\n", "\n<channel|>"),),
    ),
    "harmony": Syntax(
        models=r"gpt-?oss",
        read_turn=read_messages,
        read_call=read_addressed,
        openers=("<|start|>",),
        releases=("}",),
        stops=("<|end|>", "<|call|>", "<|return|>", "<|endoftext|>"),
        assistant=("<|start|>",),
        thinking=(("<|channel|>analysis<|message|>", "<|end|>"),),
    ),
}


def find_syntax(model: str) -> str:
    name = re.sub(r"(?<=\d)p(?=\d)", ".", re.sub("[ _]", "-", model.lower()))
    # A folder's or a publisher's name counts only if the model's fails.
    for part in reversed(re.split(r"[/\\]", name)):
        for syntax, row in SYNTAXES.items():
            if re.search(row.models, part):
                return syntax
    raise ValueError(f"the syntax of {model!r} is not known: pass one of {', '.join(sorted(SYNTAXES))} as syntax=")

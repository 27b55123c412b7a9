"""The table of syntaxes, and which of them a model's id leads to."""

import re

from msgspec.structs import replace

from . import families as shared
from .gemma_calls import Gemma
from .grammar import Row, Scope
from .harmony import ToolMessage, read_messages
from .headed_calls import Headed
from .headers import INKLING_CALL, MUSE_THINKING, InklingHeader, MuseHeader
from .json_calls import Envelopes
from .nested_calls import Elements
from .python_calls import PythonLines, PythonList
from .sections import Section
from .tag_calls import Tags

_FUNCTION_TAG = Headed("<function=", "</function>", header_end=">")
_NO_SIZE = r"(?![\d.]*(b|m\b)|-bit)"  # This follows a digit that must be a version: `lfm-3b` is no LFM 3.
_M3 = "]<]minimax[>["
_K3_GAPS = ("", " ")  # Engines put a blank on both sides of a special token, unless they are told not to.
_LLAMA3_TURN, _GRANITE_TURN = ("<|end_header_id|>",), ("<|end_of_role|>",)

_HERMES = Row(
    family="Hermes, Qwen 2.5, Qwen3, QwQ, SmolLM2 and 3, Bielik, MiMo-VL, Trinity, Ripple, Kolibri",
    ids=rf"qwen|qwq|hermes|smollm-?[23]{_NO_SIZE}|bielik|mimo-(vl|7b)|\b(trinity|ripple|kolibri)\b|groq.*tool-use"
    r"|cogito(:|$|.*llama)|tongyi-deepresearch|\bjan-(nano|v[12])|intern-s1-pro",
    forms=shared.hermes({}),
    stops=("<|im_end|>", "<|endoftext|>", "<|eot_id|>"),
    assistant=("<|im_start|>assistant",),
    trims=True,
)
_CHATML = replace(_HERMES, stops=("<|im_end|>", "<|endoftext|>"))
_QWEN_XML = replace(
    _HERMES,
    family="Qwen3-Coder, Qwen3.5 and later, Nemotron 3, Step 3.5 and 5, LFM3, Nanbeige, Ornith",
    ids=rf"(qw(en|opus)-?(3[.-]?[5-9]|[4-9])|nemotron-(nano-)?3(?!-8b)|nemotron3|lfm-?3|intellect-3){_NO_SIZE}"
    rf"|(^|stepfun(-ai)?[.-]+)step-?(3[.-][5-9]|5)(?!\d){_NO_SIZE}|qwen-?3.*coder|nanbeige|nemotron-cascade-2\b"
    r"|trinity-large-thinking|\bornith(?![a-z])",
    forms=shared.qwen_xml({}),
    needs_stop=False,
)
_GLM = Row(
    family="GLM 4.5 and later",
    ids=rf"glm-?(4[.-]?[5-9]|5){_NO_SIZE}",
    forms=shared.glm({}),
    stops=("<|user|>", "<|observation|>", "<|endoftext|>"),
    assistant=("<|assistant|>",),
    trims=True,
)
_MISTRAL = Row(
    family="Later Mistral, Magistral, Ministral and Devstral models",
    ids=r"mistral|ministral|magistral|devstral|codestral|pixtral|voxtral",
    forms=shared.mistral(),
    stops=("</s>",),
    assistant=("[/INST]", "[/TOOL_RESULTS]"),
    thinking=(("[THINK]", "[/THINK]"), ("<think>", "</think>")),
)
_DEEPSEEK = Row(
    family="DeepSeek V3.1 and V3.2-Exp",
    ids=r"deepseek.*v3[.-][12](?![\db])",
    forms=shared.deepseek("<｜tool▁sep｜>", r"(?P<name>.*)"),
    stops=("<｜end▁of▁sentence｜>",),
    assistant=("<｜Assistant｜>", "<｜tool▁output▁end｜>", "</function_results>"),
)
_MINIMAX = Row(
    family="MiniMax M2",
    ids=r"minimax-?m2",
    forms=(shared.section("minimax:tool_call"), shared.invoke()),
    stops=("[e~[",),
    assistant=("]~b]ai",),
    trims=True,
)


def _dsml(family: str, ids: str, section: str) -> Row:
    return replace(_DEEPSEEK, family=family, ids=ids, forms=(*shared.dsml(section), *_DEEPSEEK.forms), trims=True)


def _hy3_forms(suffix: str) -> shared.Forms:
    tags = shared.glm(shared.glm_tags("{}" + suffix), is_glm_itself=False, name_end=f"<tool_sep{suffix}>")
    return shared.section(f"tool_calls{suffix}"), *tags


def _k3_tags(token: str, *names: str) -> tuple[str, ...]:
    return tuple(shared.k3_tag(token, name, gap) for name in names for gap in _K3_GAPS)


def _unlined_qwen(tag: str) -> shared.Forms:
    return shared.qwen_xml(shared.call_tag(tag), may_be_fenced=tag == "tool_call", on_own_lines=False)


# A model's syntax is the first whose pattern fits its id. Models that are named after the one they were made from, and
# the later versions of a family, therefore come first.
SYNTAXES = {
    "deepseek-v4.1": _dsml("DeepSeek V4.1", r"deepseek.*v4[.-]1(?![\db])", "｜DSML｜ calls"),
    "deepseek-v4": _dsml("DeepSeek V4", r"deepseek.*v4", "｜DSML｜tool_calls"),
    "deepseek-v3.2": _dsml("DeepSeek V3.2", r"deepseek.*v3[.-]2(?![\db]|-exp)", "｜DSML｜function_calls"),
    "deepseek-v3.1": _DEEPSEEK,
    "deepseek-v3": replace(
        _DEEPSEEK,
        family="DeepSeek V3 and R1",
        ids=r"deepseek.*(v2\.5|v3|r1)|\br1-1776|mai-ds-r1|r1t2?-chimera",
        forms=shared.deepseek("```json", r"\w*<｜tool▁sep｜>(?P<name>.*)"),
    ),
    "xlam": Row(
        family="xLAM",
        ids=r"xlam",
        forms=(Envelopes("", scope=Scope.WHOLE_ANSWER, starts=("[{",)),),
        stops=("<|eot_id|>", "<|im_end|>"),
        assistant=(*_LLAMA3_TURN, *_HERMES.assistant),
    ),
    "functools": Row(
        family="Phi-4-mini, FireFunction",
        ids=r"phi-?4-mini|firefunction",
        forms=(Envelopes("functools", starts=("[{",)), shared.envelope_list("<|tool_call|>", "<|/tool_call|>")),
        stops=("<|end|>", "<|eot_id|>", "<|endoftext|>"),
        assistant=("<|assistant|>", *_LLAMA3_TURN),
    ),
    "function-tag": Row(
        family="Functionary v3.1",
        ids=r"functionary.*v3\.1",
        forms=(_FUNCTION_TAG,),
        stops=("<|eom_id|>", "<|eot_id|>"),
        assistant=_LLAMA3_TURN,
        thinking=(),
    ),
    "apriel": Row(
        family="Apriel",
        ids=r"apriel",
        forms=(shared.envelope_list("<tool_calls>", "</tool_calls>"),),
        stops=("<|end|>",),
        assistant=("<|begin_assistant|>", "<|assistant|>"),
        thinking=(("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"),),
        noise=("[BEGIN FINAL RESPONSE]", "[END FINAL RESPONSE]"),
        trims=True,
    ),
    "nemotron-json": Row(
        family="Nemotron Nano v2; Llama Nemotron Nano, Super and Ultra",
        ids=r"nemotron-nano.*v2|llama.*nemotron-(super|nano|ultra)",
        forms=(shared.envelope_list("<TOOLCALL>", "</TOOLCALL>"),),
        stops=("<SPECIAL_12>", "<|eot_id|>"),
        assistant=("<SPECIAL_11>Assistant", *_LLAMA3_TURN),
        trims=True,
    ),
    "pythonic": Row(
        family="ToolACE; Gemma 3 under a Python template",
        ids=rf"toolace|gemma-?3{_NO_SIZE}",
        forms=(shared.ANSWER_AS_PYTHON, shared.ANSWER_AS_JSON),
        stops=("<|eot_id|>", "<|eom_id|>", "<end_of_turn>"),
        assistant=(*_LLAMA3_TURN, "<start_of_turn>model"),
        thinking=(),
    ),
    "mimo": replace(_CHATML, family="MiMo V2", ids=r"mimo-v2", forms=_unlined_qwen("tool_call")),
    "qwen3-xml": _QWEN_XML,
    "hermes": _HERMES,
    "granite4.2": replace(
        _QWEN_XML,
        family="Granite 4.2 and later",
        ids=rf"granite-?4[.-][2-9]{_NO_SIZE}",
        stops=("<|end_of_text|>", "<|im_end|>"),
        assistant=(*_GRANITE_TURN, *_HERMES.assistant),
        needs_stop=True,
    ),
    "granite4": replace(
        _HERMES,
        family="Granite 4.0 and 4.1",
        ids=rf"granite-?4{_NO_SIZE}(?!.*tiny-preview)",
        stops=("<|end_of_text|>",),
        assistant=_GRANITE_TURN,
    ),
    "granite3": Row(
        family="Granite 3, Granite 4.0 Tiny Preview",
        ids=rf"granite-?3{_NO_SIZE}|granite-?4.*tiny-preview",
        forms=(shared.envelope_list("<|tool_call|>"), shared.envelope_list("<tool_call>")),
        stops=("<|end_of_text|>",),
        assistant=_GRANITE_TURN,
    ),
    "granite-20b": Row(
        family="Granite 20B for function calling",
        ids=r"granite-20b-function",
        forms=(shared.envelope_list("<function_call>"),),
        stops=("<|endoftext|>",),
        assistant=("ASSISTANT:",),
        thinking=(),
        trims=True,
    ),
    "reka": replace(_HERMES, family="Reka Edge", ids=r"reka-edge", stops=("<sep>",), assistant=("<sep>assistant:",)),
    "seed-oss": replace(
        _HERMES,
        family="Seed-OSS",
        ids=r"seed-oss",
        forms=_unlined_qwen("seed:tool_call"),
        stops=("<seed:eos>",),
        assistant=("<seed:bos>assistant",),
        thinking=(("<seed:think>", "</seed:think>"),),
    ),
    "zaya": replace(
        _CHATML,
        family="ZAYA",
        ids=r"\bzaya",
        forms=shared.qwen_xml(shared.call_tag("zyphra_tool_call"), may_be_fenced=False),
    ),
    "glm": _GLM,
    "laguna": replace(_GLM, family="Laguna", ids=r"\blaguna", stops=("</assistant>",), assistant=("<assistant>",)),
    "ling": replace(
        _GLM, family="Ling 3", ids=rf"\bling-?3{_NO_SIZE}", stops=("<|role_end|>",), assistant=("ASSISTANT</role>",)
    ),
    "spark": replace(_GLM, family="Spark X2", ids=r"spark-?x2", stops=_DEEPSEEK.stops, assistant=("<|Bot|>",)),
    "hy3": replace(
        _GLM,
        family="Hy3",
        ids=r"\bhy-?3\b",
        forms=(*_hy3_forms(":opensource"), *_hy3_forms("")),
        stops=("<｜hy_eos:opensource｜>", "<｜hy_eos｜>"),
        assistant=("<｜hy_Assistant",),
        thinking=(("<think:opensource>", "</think:opensource>"), ("<think>", "</think>")),
    ),
    "k2-horizon": replace(
        _GLM,
        family="K2 Horizon",
        ids=r"k2-horizon",
        forms=(
            shared.section("ifm|tool_calls"),
            Envelopes("<ifm|tool_call>", "</ifm|tool_call>", starts=shared.JSON_STARTS),
            *shared.glm(shared.glm_tags("ifm|{}", "arg_type"), is_glm_itself=False),
        ),
        stops=("<|ifm|im_end|>",),
        assistant=("<|ifm|im_start|>assistant",),
        thinking=tuple((f"<ifm|{tag}>", f"</ifm|{tag}>") for tag in ("think", "think_fast", "think_faster")),
    ),
    "longcat": Row(
        family="LongCat",
        ids=r"longcat",
        forms=(
            Envelopes("<longcat_tool_call>", "</longcat_tool_call>", starts=shared.JSON_STARTS),
            *shared.glm(shared.glm_tags("longcat_{}"), is_glm_itself=False),
        ),
        stops=("</longcat_s>",),
        assistant=("ASSISTANT:", "<longcat_assistant>"),
        thinking=(("<longcat_think>", "</longcat_think>"),),
        trims=True,
    ),
    "llama4-pythonic": Row(
        family="Llama 4",
        ids=rf"(?<!\bo)llama-?v?4{_NO_SIZE}",
        forms=(
            PythonList("", "<|python_end|>", Scope.START, ("[",)),
            shared.ANSWER_AS_JSON,
            *shared.python_list("<|python_start|>", "<|python_end|>"),
        ),
        noise=("<|python_end|>",),
        stops=("<|eot|>", "<|eom|>", "<|end_of_text|>"),
        assistant=("<|header_end|>",),
        thinking=(),
    ),
    "llama3-json": Row(
        family="Llama 3",
        ids=r"(?<!\bo)llama-?v?3(?!\d*(b|m\b))",
        forms=(
            Envelopes("", scope=Scope.START, starts=("{",)),
            shared.ANSWER_AS_PYTHON,
            Envelopes("<|python_tag|>", starts=shared.JSON_STARTS),
            PythonList("<|python_tag|>"),
            _FUNCTION_TAG,
        ),
        stops=("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>"),
        assistant=_LLAMA3_TURN,
        thinking=(),
    ),
    "mistral-v3": replace(
        _MISTRAL,
        family="Mistral 7B, Mixtral, Nemo, and others up to March 2025",
        ids=r"mistral(:|-7b|-nemo|$)|mixtral|pixtral|codestral:|ministral-[38]b(?!.*2512)|stral.*(24\d\d|250[13]|v0\.\d)"
        r"|small-?3\.1",
    ),
    "mistral": _MISTRAL,
    "kimi-k3": Row(
        family="Kimi K3",
        ids=r"kimi-?k3",
        forms=tuple(form for gap in _K3_GAPS for form in shared.kimi_k3(gap)),
        stops=("<|end_of_msg|>",),
        assistant=("<|open|>message",),
        thinking=tuple(zip(_k3_tags("open", "think"), _k3_tags("close", "think"), strict=True)),
        # The prompt opens the reasoning with no blanks, even where the engine then closes it with some.
        ends_thinking=(*_k3_tags("open", "response"), *_k3_tags("close", "think")),
        noise=(*_k3_tags("open", "response"), *_k3_tags("close", "response", "think", "message")),
    ),
    "kimi-k2": Row(
        family="Kimi K2, Kimi Linear",
        ids=r"kimi-?(k2|linear)",
        forms=(
            Section("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
            Section("<|tool_call_section_begin|>", "<|tool_call_section_end|>"),
            Headed(
                "<|tool_call_begin|>",
                "<|tool_call_end|>",
                header_end="<|tool_call_argument_begin|>",
                header=r"(?P<id>(?:functions\.)?(?P<name>.*?)(?::\d+)?)",
            ),
        ),
        stops=("<|im_end|>",),
        assistant=("<|im_assistant|>",),
    ),
    "functiongemma": Row(
        family="FunctionGemma",
        ids=r"function-?gemma",
        forms=(Gemma("<start_function_call>", "<end_function_call>", quote_mark="<escape>", quotes_all=True),),
        stops=("<end_of_turn>", "<start_function_response>", "<eos>"),
        assistant=("<start_of_turn>model",),
        thinking=(),
    ),
    "gemma4": Row(
        family="Gemma 4, DiffusionGemma",
        ids=rf"gemma-?4{_NO_SIZE}|diffusion-?gemma",
        forms=(Gemma("<|tool_call>", "<tool_call|>", quote_mark='<|"|>'),),
        stops=("<|tool_response>", "<turn|>", "<eos>"),
        assistant=("<|turn>model",),
        thinking=tuple((f"<|channel>{label}", "\n<channel|>") for label in ("thought\n", "thought", "")),
        noise=("<channel|>", "<tool_call|>"),
    ),
    "harmony": Row(
        family="gpt-oss, LLM-jp 4",
        ids=rf"gpt-?oss|llm-jp-4{_NO_SIZE}",
        read_turn=read_messages,
        forms=(ToolMessage("<|start|>"),),
        stops=("<|end|>", "<|call|>", "<|return|>", "<|endoftext|>"),
        assistant=("<|start|>",),
        thinking=(("<|channel|>analysis<|message|>", "<|end|>"),),
    ),
    "minimax-m3": replace(
        _MINIMAX,
        family="MiniMax M3",
        ids=r"minimax-?m3",
        forms=(
            Section(f"{_M3}<tool_call>", f"{_M3}</tool_call>"),
            Elements(f"{_M3}<invoke", f"{_M3}</invoke>", prefix=_M3),
        ),
        thinking=(("<mm:think>", "</mm:think>"),),
        noise=("</mm:think>",),
    ),
    "minimax-m2": _MINIMAX,
    "minimax-m1": replace(
        _MINIMAX,
        family="MiniMax M1",
        ids=r"minimax-?m1",
        forms=(shared.envelope_list("<tool_calls>", "</tool_calls>"),),
        stops=("<end_of_sentence>",),
        assistant=("<beginning_of_sentence>ai",),
    ),
    "ernie": replace(
        _CHATML, family="ERNIE 5.5", ids=r"ernie-?5[.-]5", forms=(shared.section("ernie:tool_call"), shared.invoke())
    ),
    "dots": replace(
        _CHATML,
        family="dots3",
        ids=rf"\bdots[.-]?3{_NO_SIZE}",
        forms=(shared.section("dots_function_call"), shared.invoke()),
    ),
    "muse": Row(
        family="Muse Glimmer and Spark",
        ids=r"muse-?(glimmer|spark)",
        forms=(
            shared.section("atem:function_calls"),
            shared.invoke("atem:"),
            MuseHeader("<|start|>assistant", "<|eom|>"),
            MuseHeader("", "<|eom|>", Scope.START, ("to=",)),
        ),
        stops=("<|eot|>",),
        assistant=("<|start|>assistant",),
        thinking=((MUSE_THINKING, "<|eom|>"),),
        noise=("<|eom|>",),
        message_end="<|eom|>",
        trims=True,
    ),
    "minicpm5": replace(
        _CHATML,
        family="MiniCPM5",
        ids=rf"minicpm-?5{_NO_SIZE}",
        forms=(
            Tags(
                "<function ",
                "</function>",
                starts=('name="',),
                argument="<param ",
                argument_end="</param>",
                has_attributes=True,
                has_cdata=True,
            ),
        ),
    ),
    "lfm2": replace(
        _CHATML,
        family="LFM2 and LFM2.5",
        ids=rf"lfm-?2{_NO_SIZE}",
        forms=shared.python_list("<|tool_call_start|>", "<|tool_call_end|>"),
        noise=("<|tool_call_end|>",),
    ),
    "olmo3": replace(
        _CHATML,
        family="Olmo 3",
        ids=rf"\bolmo-?3{_NO_SIZE}",
        forms=(PythonLines("<function_calls>", "</function_calls>"),),
    ),
    "cohere": Row(
        family="Command R7B, Command A, North",
        ids=r"command-?(r7b|a\b)|\bnorth-",
        forms=(
            Envelopes(
                "<|START_ACTION|>",
                "<|END_ACTION|>",
                name_key="tool_name",
                argument_keys=("parameters", "arguments"),
                holds_many=True,
            ),
        ),
        stops=("<|END_OF_TURN_TOKEN|>",),
        assistant=("<|CHATBOT_TOKEN|>",),
        thinking=(("<|START_THINKING|>", "<|END_THINKING|>"),),
        ends_thinking=("<|START_RESPONSE|>", "<|START_TEXT|>"),
        noise=("<|START_RESPONSE|>", "<|END_RESPONSE|>", "<|START_TEXT|>", "<|END_TEXT|>"),
    ),
    "gigachat3": Row(
        family="GigaChat 3 and 3.1",
        ids=r"gigachat-?3(\.1)?([-:]|$)",
        forms=(Envelopes("<|function_call|>"), Envelopes("<|message_sep|>\n\nfunction call<|role_sep|>")),
        stops=("<|message_sep|>", "</s>"),
        assistant=("assistant<|role_sep|>",),
    ),
    "hunyuan-a13b": Row(
        family="Hunyuan A13B",
        ids=r"hunyuan-a13b",
        forms=(shared.envelope_list("<tool_calls>", "</tool_calls>"),),
        stops=("<|eos|>",),
        assistant=("<|extra_0|>",),
        noise=("<answer>", "</answer>"),
        trims=True,
    ),
    "internlm": replace(
        _CHATML,
        family="InternLM 2 and later, Intern-S1",
        ids=rf"internlm-?[2-9]{_NO_SIZE}|intern-s1",
        forms=tuple(Envelopes(f"<|action_start|>{gap}<|plugin|>", "<|action_end|>") for gap in ("", " ")),
    ),
    "ergo": Row(
        family="Ergo",
        ids=r"^ergo(?![a-z])",
        forms=(Envelopes("<ctrl3>", "<ctrl4>"),),
        stops=(),
        assistant=(),
        thinking=(("<ctrl1>", "<ctrl2>"),),
    ),
    "apertus": Row(
        family="Apertus",
        ids=r"apertus",
        forms=(Envelopes("<|tools_prefix|>", "<|tools_suffix|>", name_key="", holds_many=True),),
        stops=("<|assistant_end|>",),
        assistant=("<|assistant_start|>",),
        thinking=(("<|inner_prefix|>", "<|inner_suffix|>"),),
    ),
    "inkling": Row(
        family="Inkling",
        ids=r"inkling",
        forms=(
            Envelopes(INKLING_CALL, "<|end_message|>", argument_keys=("args", "arguments")),
            InklingHeader("<|message_model|>"),
            InklingHeader("", scope=Scope.START),
        ),
        stops=("<|content_model_end_sampling|>",),
        assistant=("<|message_model|>",),
        thinking=(("<|content_thinking|>", "<|end_message|>"),),
        noise=("<|content_text|>", "<|end_message|>"),
        message_end="<|end_message|>",
    ),
    "solar2": Row(
        family="Solar Open2",
        ids=rf"solar-open-?2{_NO_SIZE}",
        forms=(
            Tags(
                "<|tool_call:start|>",
                "<|tool_call:end|>",
                head_end="",
                argument="<|tool_arg:start|>",
                argument_head_end="<|tool_arg:value|>",
                argument_end="<|tool_arg:end|>",
            ),
        ),
        stops=("<|im:end|>",),
        assistant=("<|im:start|>assistant",),
        thinking=(("<|think:start|>", "<|think:end|>"),),
        trims=True,
    ),
    "solar": Row(
        family="Solar Open",
        ids=r"solar-open",
        forms=(
            Section("<|tool_calls|>"),
            Headed(
                "<|tool_call:begin|>",
                "<|tool_call:end|>",
                header_end="<|tool_call:args|>",
                header=r"(?P<id>.*)<\|tool_call:name\|>(?P<name>.*)",
            ),
        ),
        stops=("<|calls|>", "<|flush|>"),
        assistant=("<|begin|>assistant",),
        thinking=(("<|think|>", "<|end|>"),),
        noise=("<|begin|>assistant", "<|content|>", "<|end|>"),
        message_end="<|end|>",
    ),
}

# These keep the name of the model that they were made from, but not its way of writing calls.
_RETRAINED = r"\b(tulu|(open)?orca|llava|storm|e5|dolphin-?[23](?!.*qwen))\b|^dolphin-mi[sx]tral(?!-24b)|embed|rerank"
_NAMES_THE_RESULT = r"(distill|xlam|toolace|hermes).*"
_SIZE = r"(?<=\db)-"


def find_syntax(model: str) -> str:
    spelled = re.sub(r"(?<=\d)p(?=\d)", ".", re.sub("[ _]", "-", model.strip().lower()))
    *folders, name = re.split(r"[/\\]", spelled.rstrip("/\\"))
    # A folder without a version or a size is a publisher's or a user's, unless the file has no name of its own.
    folders = [folder for folder in folders if re.search(r"\d", folder) or re.match(r"model\b", name)]
    for part in (name, *reversed(folders)):
        if re.search(_RETRAINED, part):
            break
        if syntax := _syntax_named(part):
            return syntax
    raise ValueError(f"the syntax of {model!r} is not known: pass one of {', '.join(sorted(SYNTAXES))} as syntax=")


def _syntax_named(name: str) -> str | None:
    """A second model after the size is the teacher, as in `qwen3-8b-glm-5-distill`, unless it names the result."""
    base, *rest = re.split(_SIZE, name, maxsplit=1)
    if rest and _first_fit(base) and _first_fit(rest[0]):
        result = re.search(_NAMES_THE_RESULT, rest[0])
        return (result and _first_fit(result[0])) or _first_fit(base)
    return _first_fit(name)


def _first_fit(name: str) -> str | None:
    return next((syntax for syntax, row in SYNTAXES.items() if re.search(row.ids, name)), None)

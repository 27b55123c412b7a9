"""The table of syntaxes, the ids that lead to its rows, and the page that is made from it."""

import pytest

import streamcalls
from streamcalls._text import SYNTAXES as TABLE

from ..support.docs import MANUAL
from ..support.reading import read_text
from ..support.syntaxes import SYNTAXES

UNKNOWN = [
    "google/medgemma-4b-it",
    "liquid/lfm-3b",
    "granite-34b-code-instruct",
    "granite-3b-code-base",
    "Starling-3B",
    "olmo-32b",
    "nemotron-4-340b-instruct",
    "nemotron-3-8b-chat",
    "command-r-plus",
    "GigaChat3.5-432B",
    "stepfun-ai/step3",
    "tencent/Hy3D",
    "ERNIE-4.5-21B",
    "functionary-small-v3.2",
    "solar-10.7b",
    "internlm/internlm-7b",
    "microsoft/phi-4",
    "gemma2:9b",
    "llama-30b",
    "smollm-360m",
    "ornithology-7b",
    "liquid/LFM-350M",
    "embeddinggemma-300m",
    "checkpoint-step-5000",
    "/home/qwen/models/phi-4.gguf",
    "hermes/Yi-34B",
    "ollama4/yi",
    "Llama-3.1-Tulu-3-8B",
    "dolphin-mixtral:8x7b",
    "Qwen3-Embedding-8B",
]


@pytest.mark.parametrize(
    ("model", "syntax"),
    [
        ("NousResearch/Hermes-3-Llama-3.1-8B", "hermes"),
        ("qwen3:8b", "hermes"),
        ("Qwen/Qwen2.5-Coder-7B-Instruct-AWQ", "hermes"),
        ("unsloth/QWEN3-CODER-30B-A3B-Instruct-GGUF:Q4_K_M", "qwen3-xml"),
        ("bartowski/Qwen_Qwen3.5-9B-GGUF", "qwen3-xml"),
        ("RedHatAI/Meta-Llama-3.1-8B-Instruct-FP8", "llama3-json"),
        ("llama4:scout", "llama4-pythonic"),
        ("mlx-community/Mistral-7B-Instruct-v0.3-4bit", "mistral-v3"),
        ("mistralai/Ministral-8B-Instruct-2410", "mistral-v3"),
        ("Devstral-Small-2507-Q8_0.gguf", "mistral"),
        ("deepseek-ai/DeepSeek-R1-0528", "deepseek-v3"),
        ("deepseek-ai/DeepSeek-V3.2-Exp", "deepseek-v3.1"),
        ("nvidia/DeepSeek-V4.1-Flash-NVFP4", "deepseek-v4.1"),
        ("/models/hermes/gpt_oss-20b.gguf", "harmony"),
        ("fireworks/deepseek-v3p1", "deepseek-v3.1"),
        ("mistral:latest", "mistral-v3"),
        ("mistralai/ministral-8b-2512", "mistral"),
        ("ministral-3:8b", "mistral"),
        ("Qwen4-35B-A3B", "qwen3-xml"),
        ("qwen35:9b", "qwen3-xml"),
        ("Qwen-7B-Chat", "hermes"),
        ("Qwen3-8B-Q4_K_M.gguf", "hermes"),
        ("qwen32b", "hermes"),
        ("nemotron-3-nano:30b", "qwen3-xml"),
        ("nvidia/nemotron-nano-9b-v2:free", "nemotron-json"),
        ("Llama-3_3-Nemotron-Super-49B-v1_5", "nemotron-json"),
        ("Llama-3.1-Nemotron-70B-Instruct", "llama3-json"),
        ("stepfun/step-3.5-flash", "qwen3-xml"),
        ("granite4:3b", "granite4"),
        ("granite-4.2-8b", "granite4.2"),
        ("granite3.3:8b", "granite3"),
        ("ibm-granite/granite-20b-functioncalling", "granite-20b"),
        ("smollm3:3b", "hermes"),
        ("llama3-groq-tool-use:8b", "hermes"),
        ("rekaai/reka-edge", "reka"),
        ("poolside/Laguna-XS.2", "laguna"),
        ("inclusionAI_Ling-3.0-flash-Q4_0.gguf", "ling"),
        ("Spark-X2.5-4B", "spark"),
        ("minimax/minimax-m2.5", "minimax-m2"),
        ("MiniMax-M3-UD-Q2_K_XL.gguf", "minimax-m3"),
        ("MiniMax-M1-80k", "minimax-m1"),
        ("lfm2.5-thinking:1.2b", "lfm2"),
        ("LFM3-1.7B", "qwen3-xml"),
        ("Muse-Spark-Open", "muse"),
        ("command-r7b:latest", "cohere"),
        ("cohere/command-a", "cohere"),
        ("North-Mini-Code-1.0", "cohere"),
        ("phi4-mini:3.8b", "functools"),
        ("llama-3-firefunction-v2", "functools"),
        ("Llama-xLAM-2-8b-fc-r", "xlam"),
        ("ToolACE-2-Llama-3.1-8B", "pythonic"),
        ("gemma3:27b", "pythonic"),
        ("functiongemma:270m", "functiongemma"),
        ("diffusiongemma-26B-A4B-it", "gemma4"),
        ("GigaChat3.1-10B-A1.8B", "gigachat3"),
        ("tencent_Hy3-Q4_K_M.gguf", "hy3"),
        ("K2-Horizon-36B", "k2-horizon"),
        ("Kimi-Linear-48B-A3B", "kimi-k2"),
        ("MiMo-V2.6-Flash", "mimo"),
        ("MiMo-VL-7B-RL", "hermes"),
        ("olmo-3:7b", "olmo3"),
        ("internlm2_5-7b-chat", "internlm"),
        ("llm-jp-4.1-8b", "harmony"),
        ("functionary-medium-v3.1", "function-tag"),
        ("upstage/Solar-Open-100B", "solar"),
        ("Qwen3.5-9B-DeepSeek-V4-Distill", "qwen3-xml"),
        ("gpt-oss-20b-glm-4.6-distill", "harmony"),
        ("gpt-oss-120b-Distill-Llama3.1-8B", "llama3-json"),
        ("DeepSeek-R1-0528-Qwen3-8B", "deepseek-v3"),
        ("Llama-3.1-8B-Hermes-2-Pro", "hermes"),
        ("Qwen2.5-7B-step-500", "hermes"),
        ("Qwen3-8-bit", "hermes"),
        ("/models/Qwen3-8B/checkpoint-500/", "hermes"),
        ("/models/gpt-oss/model.gguf", "harmony"),
        ("stepfun-ai_Step-3.5-Flash-Q4_0.gguf", "qwen3-xml"),
        ("perplexity-ai/r1-1776", "deepseek-v3"),
        ("cogito-v1-preview-llama-8B", "hermes"),
        ("glm47-flash", "glm"),
        ("Solar-Open2-250B-GGUF", "solar2"),
        ("solar-open-20b", "solar"),
        ("granite-4.0-tiny-preview-GGUF", "granite3"),
        ("granite4:tiny-h", "granite4"),
        ("Ornith-1.0-35B", "qwen3-xml"),
        ("smollm2:135m", "hermes"),
    ],
)
def test_syntax_for(model, syntax):
    assert streamcalls.syntax_for(model) == syntax


@pytest.mark.parametrize("model", UNKNOWN)
def test_an_unknown_model_is_not_guessed(model):
    with pytest.raises(ValueError, match="is not known: pass one of apertus, apriel"):
        streamcalls.syntax_for(model)


def test_every_syntax_has_a_writer():
    assert sorted(SYNTAXES) == sorted(TABLE)


@pytest.mark.parametrize(("own", "other", "stop"), [("reka", "hermes", "<sep>"), ("laguna", "glm", "</assistant>")])
def test_a_stop_token_means_nothing_to_other_models(own, other, stop):
    assert [read_text(f"Hi{stop}", syntax).text for syntax in (own, other)] == ["Hi", f"Hi{stop}"]


def documented_table():
    def line(name, row):
        return f"| `{name}` | {row.family} |\n"

    return "| `syntax` | Models |\n|---|---|\n" + "".join(line(*entry) for entry in sorted(TABLE.items()))


def test_the_documented_table_is_the_codes():
    assert f"\n\n{documented_table()}\n" in MANUAL, f"It should be:\n{documented_table()}"

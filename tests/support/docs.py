"""The manual's pages, and its examples. A test finds an example by what it says, so it may move to any page."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
MANUAL = "\n".join(PAGES.values())
EXAMPLES = {
    f"{path.stem}-{at}": code
    for path, page in PAGES.items()
    for at, code in enumerate(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
}
# Each of these examples has a test of its own, and only it has these words. `test_docs.py` runs all the others.
WORDS_OF = {
    "realtime": "realtime.connect(",
    "typed agent": "approve=ask_the_user",
    "MCP": "session.list_tools(",
    "approval": "def resume(",
    "AG-UI": "from ag_ui",
    "relay": "send(piece)",
    "policy": "def policy(",
    "stand-in": "Agent(model, tools=",
    "relaying app": "streamcalls.arelay(",
    "LangChain": "create_agent(",
    "pydantic-ai": "OpenAIProvider(",
    "OpenAI Agents": "from agents import",
}


def example(name):
    found = [code for code in EXAMPLES.values() if WORDS_OF[name] in code]
    assert len(found) == 1, f"{len(found)} examples in the docs have {WORDS_OF[name]!r}"
    return found[0]


def has_its_own_test(code):
    return any(words in code for words in WORDS_OF.values())

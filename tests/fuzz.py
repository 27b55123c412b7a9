"""Coverage-guided fuzzing with atheris: `python -m tests.fuzz TARGET [libFuzzer options]`.

Each target turns random bytes into an input, and checks that only `StreamError` escapes and that every way of
reading the input agrees, with `fail_fast` too. `test_fuzz.py` runs them briefly on seeded bytes.
"""

import sys

if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["streamcalls"]):
        import streamcalls._early.listener
        import streamcalls._live.listener
        import streamcalls._relay.relayer
        import streamcalls._text

import streamcalls

from .early.checking import check_failing_fast
from .relay.checking import WIRES as RELAYED_WIRES
from .relay.checking import check_relay, read_again, relayed
from .support.reading import agreed, declare, pushed, watched
from .support.strategies import damaged, ends_by_character, ends_by_scanner, markers_of
from .support.syntaxes import SYNTAXES, WRITERS
from .support.wires import WIRES, Script, body_of, chunk, cut, events_of, piece, response_of

CALLS = [("f", {"a": 'x"}\\é😀', "b": [1, {"c": None}]}), ("g", {}), ("f", {"n": -2.5})]
SCRIPT = Script(CALLS, "Hi", "Hm", lambda text: cut(text, 12))
TOOLS = streamcalls.Toolset(declare("g", f={"type": "object", "properties": {"a": {"type": "string"}}}))
TOKENS = [*"{}[]()\"':,\\ \n\r-.=<>e01a😀\ud83d\ude00", "\\u", "d83d", "de00", '"a"', '"b":', "true", "null", "True"]
PROSE = ["", "", "", "`", "```", "\n```\n", "~~~", "So. ", " or so", "I say ", "Done", "."]


class Dice:
    def __init__(self, data):
        self.bytes = iter(data)

    def choose(self, options):
        roll = next(self.bytes, 0) if len(options) <= 256 else next(self.bytes, 0) * 256 + next(self.bytes, 0)
        return options[roll % len(options)]

    def edited(self, text, tokens):
        for _ in range(self.choose(range(8))):
            at = self.choose(range(len(text) + 1))
            added = text[:0].join(self.choose(tokens) for _ in range(self.choose(range(6))))
            text = text[:at] + added + text[at + self.choose([0, 0, 1, 2, 9, 60]) :]
        return text

    def cut(self, text):
        return cut(text, self.choose([1, 2, 3, 7, 50])) or [text]

    def options(self):
        limits = self.choose([None, None, None, streamcalls.Limits(call_size=40, depth=2, calls=3)])
        return {"tools": self.choose([None, TOOLS]), "limits": limits}


def check(forms, **options):
    try:
        turn = agreed([read(form, **options) for form in forms for read in (pushed, watched)])
    except streamcalls.StreamError as error:
        turn = error.turn
    assert isinstance(turn.messages({call.id: {} for call in turn.calls}), list)
    check_failing_fast(forms[-1], **options, may_be_replaced=True)


def framing(dice):
    wire = dice.choose(WIRES)
    tokens = [b"data:", b"event: error", b"error:", b"\n\n", b"[DONE]", b"\xef\xbb\xbf", b"\xff", b"\0"]
    tokens += [token.encode("utf-8", "surrogatepass") for token in TOKENS]
    body = dice.edited(b"".join(body_of(wire, events_of(wire, Script(CALLS[:2], cut=lambda text: [text])))), tokens)
    check([[body], cut(body, dice.choose([3, 7, 50])) or [b""]])


def wires(dice):
    wire = dice.choose(WIRES)
    events = dice.choose([events_of(wire, SCRIPT), [response_of(wire, SCRIPT)]])
    for _ in range(dice.choose([1, 2, 4])):
        events = damaged(events, dice.choose)
    forms = [events] if wire == "bedrock-converse" else [events, body_of("ollama", events)]
    check(forms, **dice.options(), syntax=dice.choose([None, None, "hermes"]))


def routing(dice):
    texts = ["", "{}", '{"a": 1}', '{"a":', "1}", '{"a": 1, "b": 2}', "null", " ", '"', "x" * 50]
    labels = [None, None, "f", "g", "f_"], [None, None, "1", "2"], [None, 0, 0, 1, 2]
    events = [piece(dice.choose(texts), *map(dice.choose, labels)) for _ in range(dice.choose(range(1, 12)))]
    events.insert(dice.choose(range(len(events) + 1)), chunk(dice.choose([None, "stop", "length", "content_filter"])))
    check([events, body_of("openai-chat", events)], **dice.options())


def arguments(dice):
    """The scanner and the live events."""
    text = dice.edited('{"a": "x\\n\\ud83d\\ude00", "b": [1.5e3, {"c": true}, -0]}', TOKENS)
    assert list(ends_by_scanner([text])) == list(ends_by_character(text))
    check([[piece("", "f"), *map(piece, form)] for form in ([text], dice.cut(text))], **dice.options())


def text(dice):
    syntax = dice.choose(SYNTAXES)
    markers = markers_of(syntax)
    written = WRITERS[dice.choose([syntax] * 7 + [dice.choose(SYNTAXES)])](CALLS[: dice.choose([3, 1])])
    before, after = (dice.choose(["", dice.choose(markers)]) for _ in range(2))  # Reasoning's tags, or a stop token.
    before, after = before + dice.choose(PROSE), dice.choose(PROSE) + after + dice.choose(["", "", written])
    written = dice.edited(before + written + after, [*TOKENS, *PROSE, *markers])
    check([[written], dice.cut(written)], **dice.options(), syntax=syntax, prompt=dice.choose(["", "", "<think>"]))


def relay(dice):
    """A second reading finds just the approved calls, the same prose and no quirk."""
    wire = dice.choose(RELAYED_WIRES)
    syntax = dice.choose([None, None, "hermes"])
    script = Script(text="<think>Hm</think>Hi" + WRITERS[syntax](CALLS), cut=SCRIPT.cut) if syntax else SCRIPT
    events = dice.choose([events_of(wire, script), events_of(wire, script), [response_of(wire, script)]])
    for _ in range(dice.choose([1, 1, 2, 4])):
        events = damaged(events, dice.choose)
    events = [event for event in events for _ in range(dice.choose([1] * 7 + [3]))]  # For the shortcut.
    options, name = dice.options() | {"syntax": syntax}, dice.choose(["f", "g"])
    for form in (events, dice.cut(b"".join(body_of(dice.choose(["openai-chat", "ollama"]), events)))):
        check_relay(form, lambda call: call.name == name, **options)
        pieces, turn, error = relayed(form, fail_fast=True, **options)
        if b"data:" in b"".join(pieces):  # A whole response has no call that is still being written.
            read_again(pieces, turn, error)


TARGETS = {target.__name__: target for target in (framing, wires, routing, arguments, text, relay)}

if __name__ == "__main__":
    chosen = TARGETS[sys.argv.pop(1)]
    atheris.Setup([*sys.argv, "-len_control=0", "-max_len=200", "-timeout=20"], lambda data: chosen(Dice(data)))
    atheris.Fuzz()

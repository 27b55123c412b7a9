"""No byte of an unapproved call's arguments leaves, from any server and at any cut."""

from hypothesis import given, settings
from hypothesis import strategies as st

from ..support.strategies import NAMES, cutters, objects, quirky_chats, texts
from ..support.syntaxes import WRITERS
from ..support.wires import Script, body_of, compact, events_of, response_of
from .checking import WIRES, read_again, relayed

# Every string of an unapproved call is made of this letter, so that even one character of it shows.
MARK = "ж"
SPELLINGS = (MARK.encode(), b"u0436")
marked = st.integers(1, 9).map(lambda size: MARK * size)
plain = texts.filter(lambda text: MARK not in text and "<" not in text)
secret_calls = st.tuples(st.just("wipe"), st.tuples(marked, objects(marked, marked)).map(lambda two: {two[0]: two[1]}))
open_calls = st.tuples(st.sampled_from(NAMES), objects(plain, plain))
scripts = st.builds(Script, st.lists(secret_calls | open_calls, min_size=1, max_size=3), plain, plain, cutters)
more_examples = settings(max_examples=settings().max_examples * 3)


def allows(call):
    return call.name != "wipe"


def check(body, data, allows=allows, **options):
    end = data.draw(st.just(len(body)) | st.integers(0, len(body)))
    pieces, turn, error = relayed(data.draw(cutters)(body[:end]), approve=allows, **options)
    sent = b"".join(pieces)
    if error:
        sent = sent[: sent.rindex(b'"error"')] if b'"code"' not in sent else sent[: sent.index(b'"code"')]
    assert not any(spelling in sent for spelling in SPELLINGS)
    if turn.wire:
        read_again(pieces, turn, error, allows)


@more_examples
@given(st.sampled_from(WIRES), scripts, st.booleans(), st.data())
def test_from_a_sound_server(wire, script, is_whole, data):
    check(compact(response_of(wire, script)) if is_whole else b"".join(body_of(wire, events_of(wire, script))), data)


@more_examples
@given(quirky_chats(), st.data())
def test_from_a_quirky_chat_server(drawn, data):
    def mark(value):
        """Each piece of argument text gets the letter wherever it has a quote, which may well spoil the call."""
        return value.replace('"', f'"{MARK}', 1) if isinstance(value, str) else {MARK: value}

    _, events = drawn
    for event in events:
        for entry in event["choices"] and event["choices"][0]["delta"].get("tool_calls", ()):
            entry["function"]["arguments"] = mark(entry["function"]["arguments"])
    body = b"".join(body_of("openai-chat", events))
    pieces, turn, error = relayed(
        data.draw(cutters)(body[: data.draw(st.integers(0, len(body)))]), approve=lambda call: False
    )
    sent = b"".join(pieces)
    for message in [str(error), *(call.message for call in turn.calls if not call.ok)]:
        sent = sent.replace(compact(compact(message).decode())[3:-3], b"").replace(compact(message)[1:-1], b"")
    assert not any(spelling in sent for spelling in SPELLINGS)


@more_examples
@given(st.sampled_from(WIRES), st.sampled_from(["hermes", "qwen3-xml", "glm"]), marked, cutters, st.data())
def test_from_a_server_that_leaks_markup(wire, syntax, secret, cut, data):
    script = Script(text="Let me see.\n" + WRITERS[syntax]([("save", {"a": "b"}), ("wipe", {"path": secret})]), cut=cut)
    check(b"".join(body_of(wire, events_of(wire, script))), data, syntax=syntax)

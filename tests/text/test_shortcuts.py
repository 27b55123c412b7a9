"""Each shortcut, against the same text read without it."""

import pytest

from streamcalls._text import SYNTAXES as TABLE
from streamcalls._text import TextReader, gemma_calls, literals, nested_calls

from ..support.reading import declare, essence, iterated, release_points
from ..support.syntaxes import SYNTAXES, WRITERS, tools_for
from ..support.wires import cut

ROWS = [
    {"n": n - 1.5, "s": "it's" * n, "tags": ["a", "é=}]", ""][:n], "in": {"ok": [[True]], "k": "v"}} for n in range(4)
]
PLAIN_ROWS = [{"n": n, "s": "x", "tags": ["a", "b"]} for n in range(3)]
CALLS = [("f", {"rows": ROWS, "plain": PLAIN_ROWS, "s": '"}]\\' * 700}), ("g", {}), ("g", {"b": 2})]


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("size", [1, 7])
def test_feeding_lazily_releases_each_call_with_the_same_piece(syntax, size, monkeypatch):
    pieces, tools = cut(f"{WRITERS[syntax](CALLS)}\n\n", size), tools_for(CALLS, is_deep=True)

    def reading():
        return release_points(pieces, tools, syntax=syntax), essence(iterated(pieces, tools, syntax=syntax)[1])

    lazy = reading()
    monkeypatch.setattr(TextReader, "feed_lazily", TextReader.feed)
    assert reading() == lazy and len(lazy[0]) == len(CALLS)


@pytest.mark.parametrize(
    ("syntax", "reader"),
    [("lfm2", literals.Keywords), ("gemma4", gemma_calls._Arguments), ("minimax-m3", nested_calls._Tree)],
)
def test_plain_members_read_as_they_would_token_by_token(syntax, reader, monkeypatch):
    whole = WRITERS[syntax]([("f", {"rows": ROWS, "plain": PLAIN_ROWS})])
    texts = [whole, *(whole[:at] + whole[at + 1 :] for at in range(0, len(whole), len(whole) // 400))]

    def reading():
        turns = (iterated([text], declare("f"), syntax=syntax)[1] for text in texts)
        return [(essence(turn), [call.raw for call in turn.calls]) for turn in turns]

    quick = reading()
    monkeypatch.setattr(reader, "_take_plain_members", lambda *_: False)
    assert reading() == quick


def test_no_syntax_finishes_calls_with_more_characters_than_a_lazy_feed_looks_for():
    assert max(len({text[-1] for text in row.finishers}) for row in TABLE.values()) == 3

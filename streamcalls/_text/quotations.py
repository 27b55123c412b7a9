"""The rule that tells a call that the model means from one that it only quotes, or has drafted and then rejected.

| Where a call stands                                             | It is        |
| In a code span or fence that closes                             | a quotation  |
| In a sentence that goes on after it                             | a quotation  |
| Before a reasoning closer that nothing opened, if more follows  | a draft      |
| In open code or an unfinished sentence, when the turn is cut    | in doubt     |
| Anywhere else                                                   | meant        |
"""

import re
from enum import Enum, auto

from .._core.pending import PendingCall
from .cursor import HeldText
from .layout import Place
from .sentences import LATER_MARKUP, goes_on, has_ended, is_one_word, is_unfinished

_LOOK_SIZE = 128  # The rule needs no more than this of what follows a passage.
is_fence_opener = re.compile(r"\s*(?:```+|~~~+)[\w-]*\s*").fullmatch
_is_fence_closer = re.compile(r"\s*(?:```+|~~~+)\s*").fullmatch


class Verdict(Enum):
    MEANT = auto()
    NOT_MEANT = auto()  # It is a quotation or a draft.
    IN_DOUBT = auto()


class Passage:
    """Calls that stand side by side, which share one verdict, with the prose that follows them.

    A reasoning closer that nothing opened is a passage too, with no calls.
    """

    def __init__(self, place: Place, is_closer: bool = False) -> None:
        self.before, self.code = place
        self.is_closer = is_closer
        self.follows_text = False
        self.calls: list[PendingCall] = []
        self.pieces: list[tuple[str, bool]] = []  # The flag is true for markup, which only a quotation keeps.
        self.prose: HeldText | None = None  # This follows the pieces.
        self.has_words = False  # The prose has more than what may stand between two calls.
        self.lead = ""  # The markup has consumed this, and it still counts as the start of what follows the calls.
        self.is_label = False  # Its own form has shown that it is no call, as for the link `[f()](#f)`.
        self.may_be_whole_answer = False  # Only an opening fence has come before it, and its form may be meant there.
        self.touches_a_word = False  # Prose that names a closer sets it apart, and the end of reasoning does not.

    def prose_text(self) -> str:
        return self.prose.text() if self.prose else ""

    def is_in_closed_code(self) -> bool:
        return self.code is not None and self.code.has_closed

    def is_settled_by_code(self, call: PendingCall) -> bool:
        """Whether closed code makes this call a quotation. An overlong one has lost its text, so we must report it."""
        return self.is_in_closed_code() and not (call.buffer.is_too_long or self.may_be_whole_answer)


def verdicts_on(passages: list[Passage], is_cut: bool, may_be_in_reasoning: bool) -> list[Verdict]:
    """Judge the passages of a turn that has ended. We go from its end, since each depends on what follows it.

    `may_be_in_reasoning` says that the tokens ran out, perhaps inside reasoning that the prompt opened.
    """
    verdicts = []
    by_closer = Verdict.MEANT  # A later closer forces this verdict on all earlier calls.
    later = ""
    for passage in reversed(passages):
        after = (passage.lead + passage.prose_text()[:_LOOK_SIZE] + later)[:_LOOK_SIZE]
        verdict = _by_place(passage, after, is_cut)
        if not passage.is_closer:
            later = LATER_MARKUP
            if may_be_in_reasoning and passage.follows_text and passage.has_words and verdict is Verdict.MEANT:
                verdict = Verdict.IN_DOUBT
            verdicts.append(verdict if by_closer is Verdict.MEANT or verdict is Verdict.NOT_MEANT else by_closer)
            continue
        if verdict is not Verdict.NOT_MEANT and (passage.has_words or after.strip()):
            by_closer = Verdict.NOT_MEANT
        elif verdict is not Verdict.NOT_MEANT and is_cut:
            by_closer = Verdict.IN_DOUBT
        later = "\n" + after
        verdicts.append(verdict)
    return _shared_within_sentences(passages, verdicts[::-1])


def _shared_within_sentences(passages: list[Passage], verdicts: list[Verdict]) -> list[Verdict]:
    """In "I could send CALL or CALL", the sentence that quotes the first call quotes the second too."""
    for at, earlier in enumerate(passages[:-1]):
        is_quoted_by_sentence = verdicts[at] is Verdict.NOT_MEANT and not (earlier.code or earlier.is_closer)
        if is_quoted_by_sentence and not has_ended(earlier.lead + earlier.prose_text()):
            verdicts[at + 1] = Verdict.NOT_MEANT
    return verdicts


def _by_place(passage: Passage, after: str, is_cut: bool) -> Verdict:
    if passage.may_be_whole_answer and len(after) < _LOOK_SIZE and _is_fence_closer(after):
        return Verdict.IN_DOUBT if is_cut else Verdict.MEANT
    if passage.is_label or passage.is_in_closed_code():
        return Verdict.NOT_MEANT
    is_last_word = len(after) < _LOOK_SIZE and is_one_word(after)
    if goes_on(passage.before, after) and not passage.touches_a_word:
        if not is_last_word:
            return Verdict.NOT_MEANT
        if is_cut:
            return Verdict.IN_DOUBT
    if is_cut and _may_yet_be_quoted(passage, after):
        return Verdict.IN_DOUBT
    return Verdict.MEANT


def _may_yet_be_quoted(passage: Passage, after: str) -> bool:
    """Whether its code could have closed, or its sentence gone on, had the turn not been cut."""
    if passage.code and not passage.code.is_over:
        return True
    return is_unfinished(passage.before) and not after.strip(" \t")

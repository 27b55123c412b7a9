"""Whether a sentence goes on after some markup. The rule knows punctuation and letter case, and no language's words.

I could send CALL if you agree.     It goes on.
I would write CALL.                 It goes on.
Let me check.CALL                   It does not.
CALLDone.                           It does not.
"""

import re
import unicodedata

LATER_MARKUP = "\ufffc"  # In the text after some markup, this character stands for a later call.
_names_an_end_mark = re.compile(r"(?<!INVERTED )\b(?:FULL STOP|EXCLAMATION MARK|QUESTION MARK|COLON|DANDA)\b").search
_names_a_pause = re.compile(r"(?<!INVERTED )(?:COMMA|QUESTION MARK)$").search
_find_next_word = re.compile(r"\s*[);\u2013\u2014]?\s(\w)").match  # A bracket, a semicolon or a dash may come first.
_find_last_word = re.compile(r"\w\S*\Z").search
_split_word = re.compile(r"[^\S\n]*(\w+)\s*").fullmatch


def is_unfinished(before: str) -> bool:
    """`before` is the last visible character on the markup's line, if there is one."""
    return bool(before) and not _names_an_end_mark(unicodedata.name(before, ""))


def goes_on(before: str, after: str) -> bool:
    """`after` is the start of the text that follows the markup."""
    line = after.partition("\n")[0]
    first = line.lstrip()[:1]
    if not first or first == LATER_MARKUP or line[0].isupper():
        return False
    if _names_a_pause(unicodedata.name(first, "")):
        return True
    next_word = _find_next_word(line)
    return bool(next_word and next_word[1].islower()) or is_unfinished(before)


def has_ended(text: str) -> bool:
    """Whether a sentence or its line ends anywhere in this text."""
    return any(character == "\n" or not is_unfinished(character) for character in text)


def ends_in_a_word(text: str) -> bool:
    """Whether markup after this text touches a word, perhaps through that word's punctuation."""
    return bool(_find_last_word(text))


def is_one_word(after: str) -> bool:
    """Models end a turn with a stray token, which is no sentence. Chinese has no blanks, so a word must have case."""
    found = _split_word(after)
    return found is not None and all(letter.isascii() or letter.lower() != letter.upper() for letter in found[1])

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
    if "COMMA" in unicodedata.name(first, "").split()[-1:]:
        return True
    return (line[0].isspace() and first.islower()) or is_unfinished(before)


def is_one_word(after: str) -> bool:
    """Models end a turn with a stray token, which is no sentence. Chinese has no blanks, so a word must have case."""
    found = _split_word(after)
    return found is not None and all(letter.isascii() or letter.lower() != letter.upper() for letter in found[1])

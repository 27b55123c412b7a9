"""The ways in which a server can leave its protocol."""

from enum import Enum


class Quirk(Enum):
    """A member's name, in lower case, is its code in `Turn.quirks`. The docs and the command print its sentence."""

    ID_MISSING = "A call began with no id."
    ID_REUSED = "Two calls had the same id, so one was made for the second."
    ID_CHANGED = "A call's id changed while it was streamed."
    INDEX_MISSING = "A call's delta had no index."
    INDEX_ODD = "Calls were not numbered 0, 1, 2 and so on."
    INDEX_SHARED = "Several calls had the same index."
    INDEX_DRIFTED = "A call's index changed while it was streamed."
    NAME_MISSING = "A call had no name."
    NAME_IN_PIECES = "A call's name came in several pieces."
    NAME_REPEATED = "A call's name came again with its arguments."
    NAME_LATE = "A call's name came after the call had begun."
    NAME_DECORATED = "A declared name had blanks, a prefix or a template token around it."
    ARGUMENTS_AS_OBJECT = "Arguments came as an object where the protocol has text."
    ARGUMENTS_ENCODED_TWICE = "Arguments came as a JSON string that holds the object."
    ARGUMENTS_NULL = "The arguments were the word null."
    ARGUMENTS_UNSTREAMED = "A call's arguments came only whole, and in no delta."
    ARGUMENTS_RESENT = "Arguments came more than once, or beside a placeholder."
    ARGUMENTS_JOINED = "The arguments of several calls came as those of one."
    ARGUMENTS_WITH_TAIL = "A stray token followed a call's arguments."
    ARGUMENTS_LATE = "Arguments came after their call had ended, or only in the final response."
    ARGUMENTS_COERCED = "Arguments fitted their schema only after coerce=True had retyped them."
    CALL_REPEATED = "A call came twice, and only the first can run."
    CALL_BEGUN_AGAIN = "A call began, got no arguments, and began again."
    CALL_SPLIT = "A call's name and its arguments came as two calls."
    CALL_NEVER_CAME = "The stop reason told of a call that did not come."
    CALL_IN_MESSAGE = "Calls came in a closing message and in no delta."
    CALL_IN_TEXT = "A call came as markup in the text."
    CALL_IN_REASONING = "A call came as markup at the end of the reasoning."
    START_MISSING = "Content came before the event that starts its block, or without one."
    END_MISSING = "A call or a block never got the event that ends it."
    EVENT_UNADDRESSED = "An event did not say which item it belongs to."
    ITEM_ID_CHANGED = "An item's id changed from event to event."
    FINAL_CONTRADICTS = "The final response gave a call other arguments than the stream had."
    FINAL_OMITS = "The final response left out a call, or its arguments."
    TEXT_UNSTREAMED = "Text of the answer came only in its final form, and in no delta."
    CONTENT_NOT_TEXT = "The content was a list or an object where the protocol has text."
    LIST_AS_OBJECT = "The choices or the calls were one object where the protocol has a list."
    REASONING_TWICE = "The reasoning came both in its own field and between tags in the text."
    EMPTY_PADDING = "A chunk held an empty legacy call, custom call or error."
    STOP_MISSING = "The turn ended with a token count and no stop reason."
    STOP_EARLY = "A call began or went on after the stop reason."
    STOP_FOREIGN = "The stop reason was the word null, or another provider's for an end, a call or a filter."
    STOP_HIDES_CUT = "A normal stop reason came after, or beside, one that told of a cut or a filter."
    RESPONSE_ID_CHANGED = "The response's id changed in the middle of the stream."
    RESPONSE_RESTARTED = "The response started again in the middle of the stream."
    BLANK_LINE_MISSING = "An event was not followed by a blank line."
    DATA_NOT_JSON = "An event's data was a bare word or a comment, and no JSON."
    DATA_NOT_STRICT = "An event's JSON had a control character in a string with no escape."
    ERROR_FIELD = "An error came in a field named error, which server-sent events do not have."

    __hash__ = object.__hash__  # Enum's own is written in Python, and some quirks are noted for every fragment.

    @property
    def code(self) -> str:
        return self.name.lower()

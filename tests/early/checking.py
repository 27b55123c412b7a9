"""What must hold of every reading with `fail_fast`."""

from streamcalls._core.queue import _LATE_TEXT

from ..support.reading import essence, iterated, outcomes, pushed, watched


def check_failing_fast(chunks, tools=None, may_be_replaced=False, **options):
    """Return the turns without the option and with it, once the option is seen to have cost no valid call.

    With `may_be_replaced`, the server may go on to replace a lost call's text, or to take back earlier calls.
    """
    _, plain, error = pushed(chunks, tools, **options)
    _, early, _ = iterated(chunks, tools, fail_fast=True, **options)
    assert outcomes(watched(chunks, tools, fail_fast=True, **options)[1]) == outcomes(early)
    assert isinstance(early.messages({call.id: {} for call in early.calls}), list)
    if error is None and essence(early) != essence(plain):
        late = sum(not call.ok and call.message == _LATE_TEXT.message for call in early.calls)  # These come last.
        *earlier, lost = outcomes(early)[: len(early.calls) - late]
        assert early.ending == "cut" and isinstance(lost[1], str)
        assert earlier == outcomes(plain)[: len(earlier)]
        assert may_be_replaced or not any(call.ok for call in plain.calls[len(earlier) : len(earlier) + 1])
    return plain, early

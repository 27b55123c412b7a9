"""Which of the two suites is running. `conftest.py` sets it before any test is collected."""

# With `--integration`, the quick tests also try the SDKs' forms of input, and every one of their cases.
is_full = False


def sample(cases, step):
    """All the cases in the full suite, and one in every `step` in the quick one."""
    return list(cases)[:: 1 if is_full else step]

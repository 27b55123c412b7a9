"""Which of the two suites is running. `conftest.py` sets it before any test is collected."""

# With `--integration`, the SDKs' objects join the forms of input that the quick tests try.
with_sdks = False

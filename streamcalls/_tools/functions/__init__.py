"""Python functions as tools.

`binding` is the way in. It reads a function with `signatures` and `docstrings`. A *typed* tool then gets its schema and
its converter from `typed`. Under a hand-written definition, `handwritten` decides which parameters need converting.

`typed`, `conversion` and `fields` import pydantic, so the other files import them only inside functions.
"""

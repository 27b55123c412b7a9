"""A pydantic model, a dataclass or a `TypedDict` as a definition with no function. Importing this imports pydantic."""

import inspect
from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel, PydanticUserError
from pydantic_core import SchemaError
from typing_extensions import is_typeddict

from ..lists.definitions import FROM_CLASS
from ..schemas.references import follow
from .signatures import has_generated_docstring
from .typed import schema_of_class


def definition_of_class(kind: type) -> dict[str, Any]:
    """Return the class as an entry of a tool list. Raises `ValueError` if it does not describe an object."""
    name = kind.__name__
    if not (is_typeddict(kind) or is_dataclass(kind) or issubclass(kind, BaseModel)):
        raise ValueError(
            f"the class {name!r} is no tool: give a function, a pydantic model, a dataclass or a TypedDict"
        )
    try:
        schema = schema_of_class(kind)
    except (PydanticUserError, SchemaError, NameError) as error:
        raise ValueError(f"the class {name!r} has no JSON schema: {str(error).splitlines()[0]}") from error
    if follow(schema.get("$ref", "#"), schema).get("type", "object") != "object":
        raise ValueError(f"the class {name!r} is no object, as a tool's arguments are: make it a field of a model")
    parameters = {key: value for key, value in schema.items() if key not in ("title", "description")}
    return {"name": name, "description": _description_of(kind), "parameters": parameters, FROM_CLASS: True}


def _description_of(kind: type) -> str:
    """`inspect.getdoc` would give the docstring of `BaseModel` or `dict` for a class that has none."""
    return "" if has_generated_docstring(kind) else inspect.cleandoc(kind.__doc__ or "")

"""JSON Schemas: reading them in any dialect, checking values against them, and explaining a failure.

A schema passes through these files in order:

    dialects   ->   graph   ->   validator   ->   explaining, coercing
    translates      makes a      says whether     deal with a value
    to 2020-12      Node of      a value fits     that does not fit
                    each part

`merging`, `strict` and `relinking` reshape the copy that is sent to a provider.
`subschemas` is the one walk over the parts of a schema. Use it for any new rewrite.
"""

from .graph import Graph, Node, reached, stated_types
from .keywords import type_name

__all__ = ["Graph", "Node", "reached", "stated_types", "type_name"]

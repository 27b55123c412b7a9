"""Reading the description of a tool, and of each of its parameters, from a docstring."""

import re
import textwrap
from typing import NamedTuple

_TITLE = "(?:Args|Arguments|Parameters|Params|Other Parameters|Returns|Yields|Raises)"
_FIELD = "(?:param|parameter|arg|argument|key|keyword|type|returns?|rtype|yields?|ytype|raises?)"
_INDENTED = r"(?: .*\n?|\n)*"
# A description leaves out these sections, by style. We cut them ourselves, since docstring_parser drops warnings too.
_SECTIONS = {
    "GOOGLE": rf"(?m)^{_TITLE}: *\n{_INDENTED}",
    "NUMPYDOC": rf"(?m)^{_TITLE} *\n-+ *\n(?:(?!.+\n---).+\n?|\n)*",
    **dict.fromkeys(("REST", "EPYDOC"), rf"(?m)^[:@]{_FIELD}\b.*\n?{_INDENTED}"),
}
_has_flattened_section = re.compile(rf"{_TITLE}: *\n\S").match


class Descriptions(NamedTuple):
    tool: str
    parameters: dict[str, str]


def read_docstring(docstring: str) -> Descriptions:
    import docstring_parser  # Only programs with typed functions pay for the import.

    if _has_flattened_section(docstring):  # Python strips the indent of a section that starts beside the quotes.
        title, _, body = docstring.partition("\n")
        docstring = f"{title}\n{textwrap.indent(body, '    ')}"
    parsed = docstring_parser.parse("\n" + docstring)  # The parser would strip it too, without this first line.
    description = docstring
    if parsed.style:
        description = re.sub(_SECTIONS[parsed.style.name], "", docstring)
    parameters = {parameter.arg_name: parameter.description for parameter in parsed.params if parameter.description}
    return Descriptions(description.strip(), parameters)

"""Fail if a function has too many branches. Unlike ruff, radon counts `and`, `or` and conditional expressions."""

import sys
from pathlib import Path

from radon.visitors import ComplexityVisitor

MOST_BRANCHES = 15


def dense_functions(path):
    visitor = ComplexityVisitor.from_code(path.read_text(encoding="utf-8"))
    functions = [*visitor.functions, *(method for kind in visitor.classes for method in kind.methods)]
    for function in functions:  # The list grows as inner functions are found.
        functions += function.closures
        if function.complexity > MOST_BRANCHES:
            yield f"{path}:{function.lineno}: {function.name} has a complexity of {function.complexity}"


if __name__ == "__main__":
    paths = sorted(path for folder in sys.argv[1:] for path in Path(folder).rglob("*.py"))
    sys.exit("\n".join(line for path in paths for line in dense_functions(path)) or None)

"""What is particular to Ollama."""

from ..support.reading import outcomes, read, release_points
from ..support.wires import ollama_line

F_A = ("f", {"a": 1})


def test_ollama_calls_that_are_alike_are_separate_calls():
    line = ollama_line(tool_calls=[{"function": {"name": "f", "arguments": {"a": 1}}}])
    assert outcomes(read([line, line | {"done": True}], as_wire="ollama")) == [F_A, F_A]
    assert release_points([line, line]) == [0, 1]

"""Results as Markdown tables."""

from dataclasses import dataclass


@dataclass
class Result:
    table: str
    row: str
    column: str
    chunks: int
    size: int  # Characters that the model wrote.
    versus: list | None
    figure: str | None  # Shown in place of a time.
    seconds: float


def _cell(result, others):
    if result is None:
        return ""
    if result.figure:
        return result.figure
    if base := result.versus and others.get(tuple(result.versus)):
        ratio = result.seconds / result.size / (base.seconds / base.size)
        return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x" if ratio >= 0.1 else "<0.1x"
    if result.chunks == 1:
        milliseconds = result.seconds * 1e3
        return f"{milliseconds:.{int(milliseconds < 10)}f} ms" if milliseconds > 1 else f"{milliseconds * 1e3:.0f} µs"
    return f"{result.seconds / result.chunks * 1e6:.2f} µs"


def tables(results):
    by_title = {}
    for result in results:
        by_title.setdefault(result.table, {})[result.row, result.column] = result
    return {title: _table(cells) for title, cells in by_title.items()}


def _table(cells):
    rows, columns = (list(dict.fromkeys(key[axis] for key in cells)) for axis in (0, 1))
    lines = [["", *columns], *([row, *(_cell(cells.get((row, column)), cells) for column in columns)] for row in rows)]
    widths = [max(len(line[at]) for line in lines) for at in range(len(columns) + 1)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)

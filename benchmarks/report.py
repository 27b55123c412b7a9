"""`python -m benchmarks.report results.json` writes the tables and the chart in docs/."""

import json
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

from .tables import Result, tables

DOCS = Path(__file__).parent.parent / "docs"
CHART = "Cost against size"


def draw(results):
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    axes = figure.subplots()
    for row in dict.fromkeys(result.row for result in results):
        points = [(result.size, result.seconds / result.chunks * 1e6) for result in results if result.row == row]
        style = {"streamcalls": {"linewidth": 3}, "floor": {"linestyle": ":", "color": "grey"}}.get(row, {})
        (line,) = axes.loglog(*zip(*points, strict=True), marker="o", markersize=4, **style)
        axes.annotate(row, points[-1], (8, -3), textcoords="offset points", color=line.get_color())
    axes.set(xlabel="size of the call's arguments", ylabel="µs a chunk (lower is better)", xlim=(30, 9e6))
    axes.set_xticks([100, 1e3, 1e4, 1e5, 1e6], ["100 B", "1 KB", "10 KB", "100 KB", "1 MB"])
    axes.yaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.savefig(DOCS / "cost.png", dpi=110)


def main(path):
    run = json.loads(Path(path).read_text(encoding="utf-8"))
    results = [Result(**entry["extra_info"], seconds=entry["stats"]["min"]) for entry in run["benchmarks"]]
    machine = run["machine_info"]
    sections = {
        title: f"{table}\n" for title, table in tables(result for result in results if result.table != CHART).items()
    }
    sections["Machine"] = f"{machine['cpu']['brand_raw']}, CPython {machine['python_version']}, one core.\n"
    page = DOCS / "benchmarks.md"
    filled = re.sub(
        r"(<!-- (?!end)([^\n]+) -->\n)(.*?)(?=<!-- end -->)",
        lambda found: found[1] + sections.get(found[2], found[3]),
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    page.write_text(filled, encoding="utf-8")
    if charted := [result for result in results if result.table == CHART]:
        draw(charted)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Draws docs/images/peers.svg from a benchmark's JSON: python3 chart.py build/bench.json FILE."""

import json
import math
import sys
from html import escape
from pathlib import Path

# The start of a row's name, and its label.
ROWS = {
    "Build, dragon": "Tree build",
    "Primary, dragon": "Camera rays",
    "Random, dragon": "Random rays",
    "Nearest, in the bounds, dragon": "Nearest points",
    "Broadphase, uniform, 1000000 float32": "Broadphase, uniform",
    "Broadphase, mixed, 1000000 float32": "Broadphase, mixed",
    "Subdivision, torus": "Subdivision",
    "PNG, flat": "PNG",
    "Height field, 4097^2": "Height field, through HTTP",
    "Isosurface, gyroid, npy in": "Isosurface, through HTTP",
}
LEFT, TOP, DECADE, DECADES, STEP = 200, 44, 105, 4, 26


def times_faster(row):
    return row["value"] / row["peer_value"] if "/s" in row["unit"] else row["peer_value"] / row["value"]


def text(x, y, words, anchor="start"):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(rows):
    bottom = TOP + STEP * len(ROWS)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="780" height="{bottom + 30}"'
    yield ' font-family="sans-serif" font-size="13" fill="#222">'
    yield '<rect width="100%" height="100%" fill="#fff"/>'
    yield text(LEFT, 24, f"Times faster than a CPU library, on {rows[0]['device']}")
    for decade in range(DECADES + 1):
        x = LEFT + decade * DECADE
        yield f'<path d="M{x} {TOP - 6}V{bottom}" stroke="#ddd"/>'
        yield text(x, bottom + 18, f"{10**decade:,}", "middle")
    for place, (start, label) in enumerate(ROWS.items()):
        row = next(row for row in rows if row["work"].startswith(start) and "peer_value" in row)
        y, width = TOP + place * STEP, DECADE * math.log10(times_faster(row))
        yield text(LEFT - 8, y + 14, label, "end")
        yield f'<rect x="{LEFT}" y="{y}" width="{width:.0f}" height="18" fill="#2f6fb0"/>'
        yield text(LEFT + width + 6, y + 14, f"{times_faster(row):,.0f} x {row['peer'].split(',')[0]}")
    yield "</svg>\n"


if __name__ == "__main__":
    Path(sys.argv[2]).write_text("\n".join(draw(json.loads(Path(sys.argv[1]).read_text()))))

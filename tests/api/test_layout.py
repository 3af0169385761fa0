"""No files of server/ call each other in a circle, and no folders do. The calls are read from the objects."""

import graphlib
import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OBJECTS = Path(os.environ.get("FACETD_BUILD", ROOT / "build")) / "obj"


@pytest.fixture(scope="module")
def calls():
    """(caller, callee, symbol), by source file."""
    if not OBJECTS.is_dir() or not shutil.which("nm"):
        pytest.skip("needs nm and the build's objects")
    objects = [f"{source.relative_to(ROOT)}.o" for source in sorted(ROOT.glob("server/**/*.c"))]
    listing = subprocess.check_output(["nm", "-AgP", *objects], cwd=OBJECTS, text=True)
    rows = [
        (Path(path.removesuffix(".o:")), *rest[:2]) for path, *rest in map(str.split, listing.splitlines())
    ]
    homes = {symbol: source for source, symbol, kind in rows if kind != "U"}
    return [
        (source, homes[symbol], symbol) for source, symbol, kind in rows if kind == "U" and symbol in homes
    ]


@pytest.mark.parametrize("unit", [str, os.path.dirname], ids=["files", "folders"])
def test_nothing_calls_in_a_circle(calls, unit):
    graph = defaultdict(dict)
    for caller, callee, symbol in calls:
        if unit(caller) != unit(callee):
            graph[unit(caller)][unit(callee)] = symbol
    assert len(graph) > 10
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        pytest.fail(
            "; ".join(f"{a} uses {graph[a][b]} of {b}" for a, b in zip(circle, circle[1:], strict=False))
        )

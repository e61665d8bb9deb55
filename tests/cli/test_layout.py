"""The rules of docs/architecture.md that the build cannot enforce."""

import graphlib
import re
from collections import defaultdict

from conftest import ROOT

SOURCES = [
    path.relative_to(ROOT)
    for folder in ["base", "db", "engine", "query", "kernels/include"]
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".h", ".cc", ".cu")
]


def test_no_folders_include_each_other():
    uses = defaultdict(set)
    for path in SOURCES:
        for folder in re.findall(r'^#include "(.*)/[^/]*\.h"', (ROOT / path).read_text(), re.M):
            if folder != str(path.parent):
                uses[str(path.parent)].add(folder)
    order = list(graphlib.TopologicalSorter(uses).static_order())  # It raises for a cycle.
    assert order.index("base") < order.index("engine/measure") < order.index("query/cli")
    engine = set().union(*(used for folder, used in uses.items() if folder.startswith("engine")))
    assert not engine & {"db/import", "db/bundle", "db/store/internal"}


def test_no_two_types_have_one_name():
    places = defaultdict(list)
    for path in SOURCES:
        pattern = r"^(?:struct|class|enum class|enum|using) (\w+) *(?:\{|: |=)"
        for name in re.findall(pattern, (ROOT / path).read_text(), re.M):
            places[name].append(str(path))
    assert "Request" in places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}

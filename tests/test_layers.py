"""The code has the folders that docs/contributing.md shows, and each uses only those below it."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE, EVENTS, CPP = "python/adahmm/", "python/adahmm/events/", "cpp/"


def read_layers(top):
    """The height of each file or folder that the page shows under `top`."""
    page = (ROOT / "docs" / "contributing.md").read_text("utf-8")
    rows = re.search(rf"^{top} .*\n((?:  .*\n)+)", page, re.M)[1].splitlines()
    return {
        Path(name).stem: height
        for height, row in enumerate(reversed(rows))
        for name in row.strip().split("  ")[0].split()
    }


def sources(top, *patterns):
    """(layer, path from `top`, text) of each file in a layer."""
    for path in sorted(path for pattern in patterns for path in (ROOT / top).rglob(pattern)):
        relative = path.relative_to(ROOT / top)
        if (layer := Path(relative.parts[0]).stem) not in ("__init__", "third_party"):
            yield layer, relative.as_posix(), path.read_text("utf-8")


MODULES = [(layer, path, ast.parse(text)) for layer, path, text in sources(PACKAGE, "*.py")]
CPP_FILES = list(sources(CPP, "*.hpp", "*.cpp"))


def imports(tree):
    """What a module imports from the package, as the parts of each name after `adahmm`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "write imports in full"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, *parts = (prefix + alias.name).split(".")
                if package == "adahmm" and parts:
                    yield parts


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


@pytest.mark.parametrize(
    ("top", "files"), [(PACKAGE, MODULES), (CPP, CPP_FILES)], ids=["py", "cpp"]
)
def test_the_page_shows_every_folder_and_no_other(top, files):
    assert set(read_layers(top)) - {"third_party"} == {layer for layer, *_ in files}


def test_python_imports_point_down():
    heights = read_layers(PACKAGE) | {"__version__": 0}
    upward = [
        f"{path} imports {'.'.join(parts)}"
        for layer, path, tree in MODULES
        for parts in imports(tree)
        if heights.get(parts[0], len(heights)) > heights[layer]
    ]
    assert upward == []


def test_cpp_includes_point_down():
    heights = read_layers(CPP)
    heights["pybind11"] = heights["bindings"]
    upward = [
        f"{path} includes {folder}"
        for layer, path, text in CPP_FILES
        for folder in re.findall(r'#include ["<](\w+)/', text)
        if heights.get(folder, 0) > heights[layer]
    ]
    assert upward == []


def test_the_recognisers_imports_point_down():
    heights = read_layers(EVENTS)
    assert set(heights) == {layer for layer, *_ in sources(EVENTS, "*.py")}
    upward = [
        f"{path} imports {'.'.join(parts)}"
        for layer, path, text in sources(EVENTS, "*.py")
        for parts in imports(ast.parse(text))
        if parts[0] == "events" and heights[parts[1]] > heights[layer]
    ]
    assert upward == []


def test_no_module_imports_a_private_name():
    private = [
        f"{path} imports {'.'.join(parts)}"
        for layer, path, tree in MODULES
        for parts in imports(tree)
        # The compiled modules are private to `core`, which chooses among them.
        if any(map(is_private, parts[1:])) and not layer == parts[0] == "core"
    ]
    assert private == []


def test_no_layer_uses_anothers_private_attributes():
    owners, uses = {}, []
    for layer, path, tree in MODULES:
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                owners.setdefault(node.name, set()).add(layer)
            elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
                owners.setdefault(getattr(node, "id", None) or node.attr, set()).add(layer)
            elif isinstance(node, ast.Attribute) and is_private(node.attr):
                uses.append((layer, path, node.attr))
    # A name that nothing here defines is another library's.
    foreign = [(path, name) for layer, path, name in uses if layer not in owners.get(name, [layer])]
    assert foreign == []

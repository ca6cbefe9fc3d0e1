"""Each folder imports only those before it, and no files import each other in a circle."""

import ast
import graphlib
import re
from pathlib import Path

import pytest
from conftest import ROOT

# Parts that are joined by `|` do not import each other.
LAYERS = {
    "core/src": "base < temporal < model < store | frontier | heuristic | layer | cycle | trace"
    " < plan < search | graph < minimize < check < tools < internal",
    "ffi-c/src": "abi < model < handles < calls",
    "models/src": "background | source < ir < analysis < backend < reduction < model"
    " < frontend | theory | llvm",
    "models/src/llvm": "reader | code < lower | state < machine < show < model",
    "py/tiebreak": "_core < _models < _run < _tools < _experiments | worlds | subjects | native"
    " < _load < __init__ < cli < __main__",
}


def leaves(tree):
    """`a::{b, c::d}` as [a, b] and [a, c, d]."""
    paths, prefixes, path = [], [], []
    for token in [*re.findall(r"as \w+|\w+|[{},*]", tree), ","]:
        if token == "{":
            prefixes.append(path)
        elif token in ",}":
            if path != (prefixes[-1] if prefixes else []):
                paths.append(path)
            if token == "}":
                prefixes.pop()
            path = prefixes[-1] if prefixes else []
        elif not token.startswith("as "):
            path = [*path, token]
    return paths


def rust_imports(root, file):
    here = list(file.relative_to(root).with_suffix("").parts)
    here = here[:-1] if here[-1] in ("mod", "lib") else here
    code = re.sub(r"//.*", "", file.read_text().split("#[cfg(test)]\nmod tests {")[0])
    code = re.sub(r"pub\(in [\w:]+\)", "pub", code)  # A visibility imports nothing.
    trees = re.findall(r"(?m)^ *(?:pub\S* )?use ([^;]*);", code)
    trees += re.findall(r"(?<![\w:$])(?<!use )((?:crate|super)(?:::\w+)+)", code)
    for path in (path for tree in trees for path in leaves(tree)):
        start = [] if path[0] == "crate" else list(here)
        is_own = path[0] in ("crate", "super", "self")
        while path and path[0] in ("crate", "super", "self"):
            start, path = start[:-1] if path[0] == "super" else start, path[1:]
        for end in range(len(path), -1 if is_own else 0, -1):
            module = root.joinpath(*start, *path[:end])
            found = [
                each for each in (module.with_suffix(".rs"), module / "mod.rs") if each.exists()
            ]
            if found or module == root:
                yield found[0] if found else root / "lib.rs"
                break


def python_imports(root, file):
    """Those inside functions and under TYPE_CHECKING count too."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            modules = [root.parent.joinpath(*alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = file.parents[node.level - 1] if node.level else root.parent
            package = start.joinpath(*(node.module or "").split("."))
            named = [package / alias.name for alias in node.names]
            is_module = [each.is_dir() or any(package.glob(f"{each.name}.py*")) for each in named]
            modules = [each if own else package for each, own in zip(named, is_module, strict=True)]
        else:
            continue
        for module in (each for each in modules if each.is_relative_to(root)):
            yield from filter(Path.exists, [module.with_suffix(".py"), module / "__init__.py"])


def imports(root):
    crate = next((each for each in [root, *root.parents] if each.name == "src"), root)
    graph = {
        file: {other for other in rust_imports(crate, file) if other.is_relative_to(root)}
        for file in root.rglob("*.rs")
    }
    graph |= {file: set(python_imports(root, file)) for file in root.rglob("*.py")}
    return {file: others - {file} for file, others in graph.items() if file.stem != "tests"}


@pytest.mark.parametrize("folder", [*LAYERS, "py/src"])
def test_no_files_import_each_other(folder):
    graph = imports(ROOT / folder)
    assert sum(map(len, graph.values())) > len(graph)
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("folder", LAYERS)
def test_a_folder_imports_only_those_before_it(folder):
    root = ROOT / folder
    layers = [re.findall(r"\w+", layer) for layer in LAYERS[folder].split("<")]
    rank = {part: number for number, layer in enumerate(layers) for part in layer}
    # The root comes last, unless it has a place of its own, so nothing imports through it.
    rank = dict.fromkeys(("lib", "mod", "__init__"), len(layers)) | rank

    def part(file):
        return Path(file.relative_to(root).parts[0]).stem

    wrong = [
        f"{file.relative_to(root)} imports {other.relative_to(root)}"
        for file, others in imports(root).items()
        for other in others
        if part(other) != part(file) and rank[part(other)] >= rank[part(file)]
    ]
    assert wrong == []

"""The package's modules import each other one way, also inside functions and for types."""

import ast
import graphlib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "python" / "npusim"


def imports_of(package):
    """For each module, those of the package that it names in any import statement."""
    files = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts): file
        for file in package.rglob("*.py*")
        if file.suffix != ".pyc"
    }
    files = {name.removesuffix(".__init__"): file for name, file in files.items()}
    graph = {}
    for module, file in files.items():
        named = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                members = [f"{node.module}.{alias.name}" for alias in node.names]
                named |= {member if member in files else node.module for member in members}
        # Importing a module runs its packages first, unless the importer lies in them.
        outer = {name.rsplit(".", up)[0] for name in named for up in range(name.count(".") + 1)}
        named |= {name for name in outer if not f"{module}.".startswith(f"{name}.")}
        graph[module] = named & files.keys()
    return graph


def test_no_import_cycle():
    graph = imports_of(PACKAGE)
    assert "npusim.job" in graph["npusim.running"]
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("importer", ["b.py", "__init__.py"])
def test_a_cycle_through_a_function_is_found(tmp_path, importer):
    (tmp_path / "p/q").mkdir(parents=True)
    (tmp_path / "p/a.py").write_text("from p.q import b\n")
    (tmp_path / "p/q/b.py").touch()
    (tmp_path / "p/q" / importer).write_text("def f():\n    from p.a import b\n")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports_of(tmp_path / "p")).prepare()

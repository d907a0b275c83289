import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent


def normal(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [name for extra in ("cluster", "onnx") for name in project["optional-dependencies"][extra]]
    declared, imported = set(map(normal, project["dependencies"] + extras)), set()
    for path in (ROOT / "biomedpy").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                imported |= {module.partition(".")[0] for module in modules}
    owners, foreign = packages_distributions(), imported - sys.stdlib_module_names - {"biomedpy"}
    assert len(foreign) > 15
    assert [module for module in foreign if declared.isdisjoint(map(normal, owners[module]))] == []

import re
from pathlib import Path

import loclearn_lib

LAYERS = [
    "runtime", "style", "boxes", "integral", "metrics", "data", "objectness", "cues", "distances",
    "inference", "localization", "ess", "deep", "masks", "export", "tool", "review", "setups", "migrations",
    "released", "study", "cli",
]  # fmt: skip


def test_imports_point_one_way():
    root = Path(loclearn_lib.__file__).parent
    for path in set(root.rglob("*.py")) - {root / "__init__.py"}:
        own = LAYERS.index(path.relative_to(root).parts[0].removesuffix(".py"))
        imported = re.findall(r"from loclearn_lib\.(?!released)(\w+)", path.read_text("utf-8"))
        assert all(LAYERS.index(layer) <= own for layer in imported), path

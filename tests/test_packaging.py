import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_lists_every_package():
    # An editable install finds a package that the list forgets, and `pip install .` does not.
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {file.parent.relative_to(ROOT) for file in (ROOT / "smarthome").rglob("*.py")}
    assert set(listed) == {".".join(folder.parts) for folder in folders} | {"smarthome.conf"}

"""The docs' links lead somewhere, their commands are valid, and their Python runs."""

import re
import shlex
from pathlib import Path

import pytest

from smarthome.config.options import searching
from smarthome.runner.command import config_for, hydra_settings, parse_command
from smarthome.runner.sweeper import first_job

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need an earlier run, a user's tariff, or the plugin that has a test of its own.
NEEDS_MORE = re.compile(
    r"source=|rerun=|resume=|pool_home|examples/learner|tariff\.file=|--help|outputs/"
)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_commands(monkeypatch):
    monkeypatch.chdir(ROOT)
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    lines = re.findall(r"^ *(?:smarthome-run|scripts/run) (.*)", text, re.MULTILINE)
    checked = [line for line in lines if not NEEDS_MORE.search(line)]
    assert len(checked) > 20
    for line in checked:
        command = parse_command(shlex.split(line, comments=True))
        with searching(command.search_path):
            hydra_settings(
                command.overrides, [t for t in command.hydra_overrides if "launcher" not in t]
            )
            config_for(first_job([t for t in command.overrides if "interval(" not in t]))


def test_python(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("python", "schedule"))
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    exec("\n".join(blocks), {})
    assert "heater.comfort" in capsys.readouterr().out

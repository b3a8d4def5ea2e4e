import subprocess
import sys

import pytest

from smarthome.cli import main
from smarthome.config.options import GROUPS, option_files


def test_help_lists_every_option(capsys):
    assert main(["--help"]) == 0
    words = capsys.readouterr().out.split()
    assert {name for group in GROUPS for name in option_files(group)} <= set(words)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["+sead=1"], "'seed'"),
        (["--bogus"], "--bogus"),
        (["weather=file", "weather.path=missing.epw"], "missing.epw"),
        (["env=elastic", "agent=madrl"], "convex"),
        (["task=evaluate"], "needs source=DIR"),
        (["task=evaluate", "source=."], "is not a run"),
        (["eval.first_day=2023-01-01"], "need dated input"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(
    arguments, cause, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ") and cause in line
    assert not [path for path in tmp_path.rglob("*") if path.name != "outputs"]


def test_a_config_error_loads_no_heavy_library():
    code = (
        "import sys; from smarthome.cli import main; main(['env.appliances.ev.max_kw=-1']); "
        "print(*{'torch', 'pandas', 'matplotlib', 'cvxpy', 'numba'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout.strip(), "max_kw=-1" in done.stderr) == ("", True)

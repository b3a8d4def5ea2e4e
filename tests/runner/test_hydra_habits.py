"""What a user of any Hydra app expects to work."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import hydra
import pytest
import yaml

import smarthome
from smarthome import SmarthomeError
from smarthome.cli import main
from smarthome.runner.jobs import Results
from smarthome.storage.folder import RunFolder
from tests.runner.job_helpers import QUICK, same_files

STORED = Path(__file__).parents[1] / "stored_runs/format_1"
WEIGHTS = ("constant", "random", "schedule", "presence_contract")
SETPOINT = "env.appliances.heater.setpoint_c"


@pytest.fixture
def printed(capsys):
    def run(*arguments):
        assert main(arguments) == 0
        return capsys.readouterr().out

    return run


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def run(*arguments):
    return smarthome.run([*QUICK, *arguments], verbose=False)


@pytest.mark.parametrize("flag", ["--config-path", "--config-dir"])
def test_a_primary_config_of_ones_own(flag, printed):
    write(
        "mine/own.yaml", "defaults: [config, override agent: ppo, _self_]\nagent: {discount: 0.5}"
    )
    config = yaml.safe_load(printed(flag, "mine", "--config-name", "own", "--cfg", "job"))
    assert (config["agent"]["name"], config["agent"]["discount"]) == ("ppo", 0.5)
    assert config["agent"]["twins"] == 4  # from the home's file


def test_cfg_resolves_and_selects_a_package(printed):
    shown = printed("seed=7", "eval.seed=${seed}", "--cfg", "job", "--resolve", "-p", "eval")
    assert shown.startswith("# @package eval\n") and yaml.safe_load(shown)["seed"] == 7
    assert printed("env=heater", "--cfg", "job", "-p", "agent.discount") == "0.5\n"
    assert list(yaml.safe_load(printed("--cfg", "hydra"))) == ["hydra"]
    assert not list(Path().iterdir())


def test_info_version_and_help(printed):
    write("flat.yaml", "appliances: {heater: {kind: heater}}")
    assert "agent/ppo" in printed("agent=ppo", "env=flat.yaml", "seed=1", "--info", "defaults")
    assert "smarthome.conf" in printed("--info")
    assert re.fullmatch(r"smarthome \d+\.\d+\S*\n", printed("--version"))
    assert "--shell-completion" in printed("--hydra-help")


def test_shell_completion(printed, monkeypatch):
    assert "complete " in printed("-sc", "install=bash")
    monkeypatch.setenv("COMP_LINE", "smarthome-run agent=pp")
    assert printed("-sc", "query=bash").split() == ["agent=ppo", "agent=ppo_paper"]


def test_folders_are_interpolated(tmp_path):
    results = run("agent=rule", "seed=3", "hydra.run.dir=o/${now:%Y}/${agent.name}_${seed}")
    assert results.path == tmp_path / f"o/{date.today().year}/rule_3"
    subdir = "hydra.sweep.subdir=${agent.name}/${hydra.job.num}_${seed}"
    swept = run("-m", "agent=rule,random", "seed=5,6", "hydra.sweep.dir=s/${env.name}", subdir)
    jobs = sorted(
        str(file.parent.relative_to(swept.path)) for file in swept.path.glob("*/*/run.json")
    )
    assert swept.path == tmp_path / "s/heater"
    assert jobs == ["random/2_5", "random/3_6", "rule/0_5", "rule/1_6"]
    (swept.path / "metrics.json").unlink()
    (swept.path / "random/3_6/metrics.json").unlink()
    assert smarthome.run([f"resume={swept.path}"], False)["finished"] == 4
    assert smarthome.run([f"rerun={swept.path}"], False)["groups"] == swept["groups"]


def test_a_subfolder_can_be_named_by_its_overrides():
    arguments = ["-m", "agent=rule", "env=heater", "eval.episodes=1,2", "eval.optimum=false"]
    arguments += ["hydra.job.config.override_dirname.exclude_keys=[eval.optimum,env]"]
    swept = smarthome.run([*arguments, "hydra.sweep.subdir=${hydra.job.override_dirname}"], False)
    assert Results(swept.path / "agent=rule,eval.episodes=2")["eval"]["episodes"] == 2


def test_an_experiment_file_sweeps_by_itself(tmp_path):
    write(
        "mine/experiment/grid.yaml",
        f"""# @package _global_
defaults: [override /agent: rule]
hydra:
  mode: MULTIRUN
  sweep: {{dir: grid}}
  sweeper:
    params: {{{SETPOINT}: "19,21", seed: "range(2)"}}
""",
    )
    swept = run("--config-dir", "mine", "+experiment=grid", "seed=9")  # the command beats the file
    assert swept.path == tmp_path / "grid"
    assert swept.table("jobs")[SETPOINT].tolist() == [19, 21]
    assert Results(swept.path / "1").config["seed"] == 9


@pytest.mark.parametrize("dated", [False, True])
def test_a_search_never_scores_the_test_days(dated, price_file):
    pytest.importorskip("optuna")
    data = ["agent=rule", *(price_file(days=16) if dated else ())]
    space = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", f"{SETPOINT}=interval(15,25)"]
    search = run("-m", *data, *space)
    trials = [Results(search.path / str(number)) for number in range(3)]
    returns = [trial["eval"]["return_mean"] for trial in trials]
    assert len(set(returns)) == 3 and search["best"]["validation_return"] == max(returns)
    best = search["best"]["values"][SETPOINT]
    tested, tried = run(*data, f"{SETPOINT}={best}"), trials[search["best"]["job"]]
    assert tested["eval"]["return_mean"] != tried["eval"]["return_mean"]
    if dated:  # 16 days: 4 for the test, and 3 of the other 12 for validation
        days = [RunFolder(one.path).read_json("run.json")["data"] for one in (tried, tested)]
        ends = [
            (d[part]["first_day"], d[part]["last_day"]) for d in days for part in ("train", "eval")
        ]
        assert [(first[-2:], last[-2:]) for first, last in ends] == [
            *(("01", "09"), ("10", "12")),
            *(("01", "12"), ("13", "16")),
        ]


def test_a_saved_config_reruns_alone():
    first = run("agent=random", "seed=4")
    shutil.copy(first.path / "config.yaml", "kept.yaml")
    moved = shutil.move(first.path, "moved")
    assert same_files(smarthome.run(["rerun=kept.yaml"], False), moved)
    assert smarthome.run(["rerun=kept.yaml", "seed=5"], False).config["seed"] == 5


@pytest.mark.parametrize("kind", ["madrl_heater_ev", "ppo_heater_ev", "study"])
def test_a_config_of_format_1_reruns_alone(kind):
    shutil.copy(STORED / kind / "config.yaml", "config.yaml")
    again, then = smarthome.run(["rerun=config.yaml"], False), Results(STORED / kind)
    assert again["task"] == then["task"] and again["format"] == 2
    if kind == "study":
        assert [c["verdict"] for c in again["claims"]] == [c["verdict"] for c in then["claims"]]
    elif kind == "ppo_heater_ev":
        # Its policy is still all but uniform, so Adam's rounding decides the likeliest settings.
        for name in ("return", "loss", "entropy"):
            curves = (run.table("training")[name].tolist() for run in (again, then))
            assert next(curves) == pytest.approx(next(curves), rel=1e-4)
    else:
        assert again["eval"]["return_mean"] == pytest.approx(then["eval"]["return_mean"])


def test_a_saved_config_is_not_composed():
    first = run("agent=rule")
    with pytest.raises(SmarthomeError, match="use rerun=FILE"):
        smarthome.run(["--config-path", str(first.path), "--config-name", "config"])


def test_runs_start_from_threads_and_from_another_hydra_app(tmp_path):
    write("app/main.yaml", "answer: 42")
    with hydra.initialize_config_dir(str(tmp_path / "app"), version_base="1.3"):
        with ThreadPoolExecutor(4) as pool:
            commands = [
                ("agent=random", f"seed={n}", f"weights={w}") for n, w in enumerate(WEIGHTS)
            ]
            runs = list(pool.map(lambda words: run(*words), commands))
        assert hydra.compose("main").answer == 42
    assert [(one.config["seed"], one.config["weights"]["name"]) for one in runs] == list(
        enumerate(WEIGHTS)
    )


def test_nothing_imports_a_private_module():
    private = re.compile(r"^\s*(?:from|import) [\w.]*\._[a-z]", re.MULTILINE)
    files = Path(smarthome.__file__).parent.rglob("*.py")
    assert not [file for file in files if private.search(file.read_text())]

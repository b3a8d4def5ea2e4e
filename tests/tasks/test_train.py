import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
import yaml

import smarthome
from smarthome import SmarthomeError
from smarthome.storage.folder import RunFolder

TABLES = ("episodes", "training", "trajectories")


def test_the_run_folder(tiny_run, price_file):
    results = tiny_run("plots=true", "eval.optimum=true", "seeds=2", *price_file())
    plots = {path.stem for path in (results.path / "plots").glob("*.png")}
    assert plots == {"training", "returns", "episodes", "typical_episode"}
    metrics, episodes = results.metrics, results.table("episodes")
    assert (metrics["format"], metrics["train"]["env_steps"]) == (2, 2 * 3 * 72)
    scores = metrics["eval"]
    assert scores["return_mean"] == pytest.approx(episodes["return"].mean())
    gap = scores["optimal_return"] - scores["return_mean"]
    assert scores["regret_pct"] == pytest.approx(100 * gap / -scores["optimal_return"])

    steps = results.table("trajectories").query("seed == 1 and episode == 2")
    weighted = steps.filter(like="weight.").to_numpy() * steps.filter(like="reward.").to_numpy()
    row = episodes.query("seed == 1 and episode == 2").iloc[0]
    assert row["return"] == pytest.approx(weighted.sum())
    assert row["cost_cents"] == pytest.approx(steps["net_kw"] @ steps["price_cents_per_kwh"])

    stamp = json.loads((results.path / "run.json").read_text())
    assert (stamp["seeds"], len(stamp["data"]["sha256"]["price"])) == ([0, 1], 64)
    assert stamp["versions"]["numpy"] == np.__version__
    assert "Contracts failed (%)" in (results.path / "run.log").read_text()


@pytest.mark.parametrize("agent", ["madrl", "random"])
def test_the_same_seed_gives_the_same_numbers(tiny_run, agent):
    first, again, other = (tiny_run(f"agent={agent}", f"seed={seed}") for seed in (0, 0, 1))
    for name in TABLES:
        assert first.table(name).equals(again.table(name))
    assert first["eval"]["return_mean"] != other["eval"]["return_mean"]
    assert first["rule"] == other["rule"]  # the evaluation episodes are paired


def observations(steps, features):
    known = {"heater.setpoint_c": 20, "contract.active": steps["metered"]}
    inside = steps["metered"].to_numpy()
    for name in ("heater", "ev"):
        so_far = (steps[f"{name}.kw"] * inside).groupby(steps.index // 24).cumsum()
        known[f"{name}.metered_kwh"] = (so_far - steps[f"{name}.kw"]) * inside
    known["contract.total_kwh"] = known["heater.metered_kwh"] + known["ev.metered_kwh"]
    known |= {"contract.threshold_kwh": 4 * inside, "contract.end_hour": 20 * inside}
    return steps.assign(**known)[features].to_numpy()


@pytest.mark.parametrize("agent", ["madrl", "independent_dqn", "centralized_dqn"])
def test_a_reloaded_policy_gives_the_same_actions(tiny_run, agent):
    results = tiny_run(f"agent={agent}", "seeds=2", "agent.network.scale_inputs=true")
    for seed in (None, 1):
        policy = smarthome.load_policy(results.path, seed)
        steps = results.table("trajectories").query(f"seed == {seed or 0}").reset_index()
        settings = policy.act(observations(steps, policy.features))
        assert settings.tolist() == steps[["heater.setting", "ev.setting"]].to_numpy().tolist()


def test_a_policy_takes_other_weights(tiny_run):
    policy = smarthome.load_policy(tiny_run("env=heater", "train.episodes=150"))
    cold = np.array([[18.0, 5.0, hour, 20.0] for hour in range(24)])
    assert policy.act(cold, weights=[[1, 0]]).mean() > 30
    assert policy.act(cold, weights=[[0, 1]]).mean() < 5
    with pytest.raises(SmarthomeError, match=r"shape \(24, 3\), but must be \[n, 4\]"):
        policy.act(cold[:, :3])
    with pytest.raises(SmarthomeError, match="no finite outdoor_c"):
        policy.act([[18, np.nan, 0, 20]])


def test_a_policy_opens_without_its_data_and_after_a_move(tiny_run, price_file, tmp_path):
    prices = price_file()
    results = tiny_run("weights=time_of_use", *prices)
    seen, _ = gymnasium.make_vec("smarthome/HeaterEV-v0", 50, overrides=prices).reset(seed=0)
    before = smarthome.load_policy(results).act(seen)
    (tmp_path / "prices.csv").unlink()
    moved = shutil.move(results.path, tmp_path / "moved")
    assert np.array_equal(smarthome.load_policy(moved).act(seen), before)


def test_evaluate_scores_a_saved_policy(tiny_run):
    source = tiny_run("env=heater", "seeds=2")
    again = tiny_run("task=evaluate", f"source={source.path}")
    assert again.table("episodes").equals(source.table("episodes"))
    second = tiny_run("task=evaluate", f"source={source.path}", "seed=1", "seeds=1")
    assert second["eval"]["return_by_seed"] == source["eval"]["return_by_seed"][1:]
    thrifty = ("weights=constant", "weights.objectives.comfort=0")
    other = tiny_run("task=evaluate", f"source={again.path}", *thrifty).table("episodes")
    assert other["return"].to_numpy() == pytest.approx(-other["kwh"])
    with pytest.raises(SmarthomeError, match="differs in appliances: only it has heater"):
        tiny_run("task=evaluate", f"source={source.path}", "env=nrel_home", "prices=synthetic")


@pytest.mark.parametrize("damage", ["cut", "flip", "tag"])
def test_a_damaged_or_crafted_run_is_refused(tiny_run, tmp_path, damage):
    path = tiny_run().path
    content = (path / "policy.safetensors").read_bytes()
    if damage == "tag":
        (path / "config.yaml").write_text(f"!!python/object/apply:os.mkdir [{tmp_path / 'ran'}]")
    else:
        ending = b"" if damage == "cut" else bytes([content[-1] ^ 1])
        (path / "policy.safetensors").write_bytes(content[:-1] + ending)
    with pytest.raises(SmarthomeError, match="is damaged"):
        smarthome.load_policy(path)
    assert not (tmp_path / "ran").exists()


def test_a_run_never_overwrites_another(tiny_run):
    first = tiny_run("agent=rule")
    before = {path: path.read_bytes() for path in first.path.iterdir()}
    with pytest.raises(SmarthomeError, match="already holds results"):
        tiny_run("agent=random", f"hydra.run.dir={first.path}")
    assert {path: path.read_bytes() for path in first.path.iterdir()} == before


def test_launches_in_the_same_second_get_their_own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        paths = set(pool.map(lambda _: RunFolder.fresh("same").path, range(16)))
    assert len(paths) == 16


def test_refused_input_leaves_the_folder_free(tiny_run, tmp_path):
    folder = f"hydra.run.dir={tmp_path / 'mine'}"
    with pytest.raises(SmarthomeError, match=r"nowhere\.csv"):
        tiny_run(folder, "prices=file", "prices.path=nowhere.csv")
    assert yaml.safe_load((tiny_run(folder).path / "config.yaml").read_text())["seed"] == 0


def test_training_that_turns_to_nan_stops(tiny_run, tmp_path):
    with pytest.raises(SmarthomeError, match="NaN or infinity for seed 0"):
        tiny_run("agent.learning_rate=1e12")
    assert not list(tmp_path.rglob("metrics.json"))

import json

import gymnasium
import numpy as np
import onnxruntime
import pytest

import smarthome


@pytest.mark.parametrize(
    ("name", "overrides", "inputs"),
    [
        ("HeaterEV", ["agent=madrl"], ["observation", "legal", "weights"]),
        ("HeaterEV", ["agent=adaptive_madrl"], ["observation", "legal", "weights"]),
        ("NrelHome", ["agent=centralized_dqn", "env=nrel_home"], ["observation", "legal"]),
        ("NrelHome", ["agent=ppo", "env=nrel_home"], ["observation", "legal"]),
    ],
)
def test_the_export_acts_as_the_policy_does(tiny_run, name, overrides, inputs):
    strong = "env.enforcement=strong"
    source = tiny_run(*overrides, strong, "train.episodes=1", "seeds=2")
    export = tiny_run("task=export", f"source={source.path}", "seed=1", "task.states=500")
    session = onnxruntime.InferenceSession(export.path / "policy.onnx")
    described = json.loads((export.path / "policy.json").read_text())
    assert [port.name for port in session.get_inputs()] == list(described["inputs"]) == inputs

    policy = smarthome.load_policy(source, seed=1)
    weights = np.linspace(0.1, 1, len(policy.channels), dtype=np.float32)
    envs = gymnasium.make_vec(f"smarthome/{name}-v0", 5, overrides=[strong])
    seen, _ = envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(60):
        legal = envs.session.legal()
        feed = {"observation": seen, "legal": legal, "weights": np.tile(weights, (5, 1))}
        (settings,) = session.run(None, {key: feed[key] for key in inputs})
        assert np.array_equal(settings, policy.act(seen, weights, legal))
        assert np.take_along_axis(legal, settings[..., None], -1).all()
        seen, *_ = envs.step(envs.action_space.sample())


@pytest.mark.parametrize("agent", ["ppo", "adaptive_madrl"])
def test_a_policy_that_reads_the_outlook_is_exported(tiny_run, agent):
    days = ("prices.days=10", "weather.days=10", "env.clock.step_minutes=60")
    home = ("env=examples/my_home.yaml", *days, "eval.optimum=false")
    source = tiny_run(*home, f"agent={agent}", "train.episodes=1", "agent.homes=8")
    export = tiny_run("task=export", f"source={source.path}", "task.states=200")
    columns = json.loads((export.path / "policy.json").read_text())["inputs"]["observation"]
    assert "hot_water.urgency" in [column["name"] for column in columns["columns"]]
    assert export.metrics["export"]["differing"] == 0

    policy = smarthome.load_policy(source)
    session = onnxruntime.InferenceSession(export.path / "policy.onnx")
    env = gymnasium.make("smarthome/FamilyHome-v0", home="examples/my_home.yaml", overrides=days)
    seen, asked_kw = env.reset(seed=0)[0], set()
    for _ in range(24):
        legal, weights = env.unwrapped.session.legal(), np.ones(len(policy.channels), np.float32)
        action = policy.act(seen, weights, legal, powers=True)
        feed = {"observation": seen[None], "legal": legal, "weights": weights[None]}
        exported = session.run(None, {port.name: feed[port.name] for port in session.get_inputs()})
        np.testing.assert_allclose(np.vstack(exported), action[: len(exported)], atol=1e-3)
        assert np.array_equal(policy.act(seen, weights, legal), action.settings)
        asked_kw |= set(action.power_kw[~np.isnan(action.power_kw)])
        seen = env.step(action)[0]
    assert (len(asked_kw) > 1) == (agent == "ppo")


def test_an_export_with_foresight_follows_a_schedule_as_the_policy_does(tiny_run):
    source = tiny_run("agent=adaptive_madrl", "train.episodes=0")
    export = tiny_run("task=export", f"source={source.path}", "task.states=500")
    session = onnxruntime.InferenceSession(export.path / "policy.onnx")
    policy = smarthome.load_policy(source)
    envs = gymnasium.make_vec("smarthome/HeaterEV-v0", 200)
    seen, _ = envs.reset(seed=0)
    # At midnight the car is in and no contract is within 8 hours, so only the last set differs.
    at_home, away = [0.7, 0.2, 0.1] * 2, [0.4, 0.4, 0.2, 0.7, 0.2, 0.1]
    weights = np.tile(np.float32(at_home * 5 + away), (200, 1))
    feed = {"observation": seen, "legal": np.ones((200, 2, 5), bool), "weights": weights}
    assert np.array_equal(session.run(None, feed)[0], policy.act(seen))


def test_a_planner_has_nothing_to_export(tiny_run):
    with pytest.raises(smarthome.SmarthomeError, match="agent=rule, which has no policy"):
        tiny_run("task=export", f"source={tiny_run('agent=rule').path}")


def test_ties_fall_alike_in_the_policy_its_votes_and_its_export(tiny_run):
    source = tiny_run(
        "agent=madrl", "env=nrel_home", "agent.aggregation=scaled", "train.episodes=0"
    )
    export = tiny_run("task=export", f"source={source.path}", "task.states=500")
    policy = smarthome.load_policy(source)
    seen = np.random.default_rng(0).normal(0, 30, (50, len(policy.features))).astype(np.float32)
    weights = np.ones(len(policy.channels), np.float32)
    by_setting = policy.votes(seen, weights).groupby(["observation", "appliance", "setting"])
    totals = by_setting[["vote", "unscaled_vote", "chosen"]].sum()
    ranked = totals.sort_values(["vote", "unscaled_vote"]).groupby(["observation", "appliance"])
    assert ranked["chosen"].last().all()
    is_tied = ranked["vote"].nunique() == 1
    assert totals.xs(1, level="setting")["chosen"][is_tied].any()  # not just the first setting

    legal = np.arange(3) < np.array(policy.problem.home.setting_counts)[:, None]
    feed = {"legal": np.tile(legal, (50, 1, 1)), "weights": np.tile(weights, (50, 1))}
    session = onnxruntime.InferenceSession(export.path / "policy.onnx")
    (exported,) = session.run(None, feed | {"observation": seen})
    assert np.array_equal(exported, policy.act(seen, weights, feed["legal"]))

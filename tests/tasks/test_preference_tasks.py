"""Growth, votes, trade-offs, fitted weights and the study, through the public interface."""

import numpy as np
import pytest

import smarthome
from smarthome import SmarthomeError
from smarthome.evaluation.play import view_of
from smarthome.homes.simulator import Simulator

SMALL = (
    *("agent=adaptive_madrl", "agent.homes=8", "agent.batch_size=16", "agent.replay_size=512"),
    *("agent.network.hidden=[8]", "agent.updates_per_step=1"),
)
QUIET = ("train.episodes=8", "eval.episodes=4", "eval.optimum=false", "plots=false")
OBSERVATION = [19, 0, 20, 1, 12, 0, 0, 0, 0, 0, 0, 5]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = f"hydra.run.dir={tmp_path_factory.mktemp('adaptive')}"
    return smarthome.run([*SMALL, *QUIET, folder], verbose=False)


def on_source(source, folder, *overrides):
    arguments = [f"source={source.path}", f"hydra.run.dir={folder}", "plots=true", *overrides]
    return smarthome.run(arguments, verbose=False)


def growing(source):
    return ["transfer=run", f"transfer.path={source.path}", "transfer.grow=true"]


@pytest.mark.parametrize(
    "weights", [(), ("weights=schedule",), ("weights=time_of_use", "prices=synthetic")]
)
def test_a_loaded_policy_foresees_what_the_evaluators_does(tiny_run, world_of, weights):
    controller = smarthome.load_policy(tiny_run(*SMALL, *weights))
    problem, policy = controller.problem, controller.policy
    simulator = Simulator(problem.home, world_of(*weights).held_out.spread(0, 10))
    foresight_mattered = False
    for _ in range(24):
        view = view_of(simulator, problem)
        settings = policy.act(view)
        assert (controller.act(view.observation) == settings).all()
        lasting = policy.decide(view.observation, view.legal, view.weights)
        foresight_mattered |= (lasting != settings).any()
        simulator.step(settings)
    assert foresight_mattered


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([[1, -1, 1], [1, 1, 1]], "heater.energy must be finite and 0 or more"),
        ([[1, 1, 1], [0, 0, 0]], "weights of ev are all zero"),
        ([[1, 1], [1, 1]], r"shape \(2, 2\)"),
    ],
)
def test_bad_weights_are_refused_by_name(trained, weights, message):
    with pytest.raises(SmarthomeError, match=message):
        smarthome.load_policy(trained).act(OBSERVATION, weights=weights)


def test_votes_add_up_to_the_decision_and_scale_with_the_weights(trained):
    policy, weights = smarthome.load_policy(trained), np.array([[3, 1, 1], [1, 2, 1]])
    votes = policy.votes(OBSERVATION, weights)
    totals = votes.pivot_table("vote", "appliance", "setting", "sum", sort=False)
    assert totals.idxmax(axis=1).tolist() == policy.act(OBSERVATION, weights).tolist()
    doubled = policy.votes(OBSERVATION, 2 * weights)
    np.testing.assert_allclose(doubled["vote"], 2 * votes["vote"], rtol=1e-4)


def test_the_thesiss_votes_run_from_zero_to_the_weight(tiny_run):
    votes = smarthome.load_policy(tiny_run("agent=madrl")).votes(OBSERVATION)
    largest = votes.groupby("advisor", sort=False)["vote"].max()
    np.testing.assert_allclose(largest, [0.7, 0.2, 0.1] * 2, rtol=1e-5)


def test_explain_shows_a_decision_of_the_evaluation(trained, tmp_path):
    explained = on_source(trained, tmp_path, "task=explain", "task.episode=2", "task.step=17")
    step = trained.table("trajectories").query("episode == 2 and step == 17").iloc[0]
    assert explained["chosen"]["heater"] == step["heater.setting"]
    assert explained["observation"]["heater.indoor_c"] == pytest.approx(step["heater.indoor_c"])
    assert (tmp_path / "plots/votes.png").exists()


@pytest.mark.parametrize("agent", [SMALL, ("agent=madrl",), ("agent=independent_dqn",)])
@pytest.mark.parametrize(
    ("smaller", "larger"),
    [
        (["env.appliances.ev=null"], []),
        (["env.contracts.evening=null"], []),
        ([], ["env.observation=full", "prices=synthetic"]),
    ],
    ids=["appliance", "objective", "sensors"],
)
def test_a_grown_controller_starts_with_the_old_ones_votes(tiny_run, agent, smaller, larger):
    source = tiny_run(*agent, *smaller)
    old = smarthome.load_policy(source)
    new = smarthome.load_policy(tiny_run(*agent, *larger, *growing(source), "train.episodes=0"))
    assert len(new.features) > len(old.features)
    seen = np.random.default_rng(0).uniform(0, 20, (5, len(new.features)))
    weights = np.isin(new.channels, old.channels) | np.char.startswith(new.channels, "ev.c")
    weights &= ~np.char.endswith(new.channels, "contract")
    before = old.votes(
        seen[:, [new.features.index(name) for name in old.features]],
        [weights[new.channels.index(name)] for name in old.channels],
    )
    after = new.votes(seen, weights)
    kept = after["advisor"].isin(before["advisor"])
    assert before["vote"].max() > 0
    np.testing.assert_allclose(after["vote"][kept], before["vote"], rtol=1e-3, atol=1e-3)
    assert not after["vote"][~kept].any()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([*SMALL, "env.appliances.ev=null"], r"lacks appliances ev \(5 settings\)"),
        ([*SMALL, "agent.network.hidden=[9]"], r"agent.network.hidden=\[8\]"),
        ([*SMALL, "agent.sees={ev:[hour]}"], "has learned from outdoor_c"),
        (["agent=madrl"], "it ran agent=adaptive_madrl"),
        (["agent=ppo"], "needs advisors"),
    ],
)
def test_growth_refuses_what_would_be_lost(tiny_run, trained, overrides, message):
    with pytest.raises(SmarthomeError, match=message):
        tiny_run(*overrides, *growing(trained))


def test_growth_must_be_asked_for(tiny_run, trained):
    with pytest.raises(SmarthomeError, match="does not fit"):
        tiny_run(*SMALL, "env.observation=full", *growing(trained)[:2])


def test_no_policy_beats_the_exact_front(trained, tmp_path):
    result = on_source(trained, tmp_path, "task=tradeoff", "task.points=4", "task.episodes=3")
    front = result.table("front")
    front["total"] = front["energy_weight"] * front["cost"] + front["discomfort"]
    ours, exact = (front[front["policy"] == name] for name in ("seed 0", "optimal"))
    assert (exact["total"].to_numpy() < ours["total"].to_numpy()).all()
    assert exact["cost"].is_monotonic_decreasing
    assert exact["discomfort"].is_monotonic_increasing
    assert result["hypervolume"][0]["of_exact_pct"] < 100
    assert (tmp_path / "plots/response.png").exists()


def test_a_policy_that_ignores_weights_has_no_trade_off(tiny_run, tmp_path):
    with pytest.raises(SmarthomeError, match="acts alike under all weights"):
        on_source(tiny_run("agent=independent_dqn"), tmp_path / "front", "task=tradeoff")


def test_fitted_weights_serve_a_hidden_household_and_load_in_a_run(tiny_run):
    home = "env.appliances.ev=null"
    simulated = ["task.simulated_households=20", "task.episodes=2", "plots=true"]
    fit = tiny_run("task=fit_weights", home, *simulated)
    households = fit["households"]
    assert households["wrong answers"]["median"] > 5
    fitted, equal = (households[f"regret of optimal, {w} weights"] for w in ("fitted", "equal"))
    assert fitted["median"] < min(5, equal["median"] / 2)
    used = tiny_run("agent=rule", home, "--config-dir", fit.path / "conf", "weights=fitted")
    applied = used.table("trajectories").iloc[0]
    for channel, weight in fit["weights"].items():
        assert applied[f"weight.{channel}"] == pytest.approx(weight, rel=1e-3)


def test_blank_pairs_are_written_for_a_household_to_answer(tiny_run, trained, tmp_path):
    asked = on_source(trained, tmp_path / "asked", "task=fit_weights", "task.pairs=30")
    pairs = asked.table("choices")
    assert pairs["choice"].isna().all()
    cheaper = pairs["a.heater.energy"] >= pairs["b.heater.energy"]
    pairs["choice"] = np.where(cheaper, "A", "B")
    pairs.loc[0, "choice"] = ""
    pairs.to_csv(path := tmp_path / "answers.csv", index=False)
    fit = tiny_run("task=fit_weights", f"task.path={path}")
    assert fit["choices"] == 29
    assert fit["weights"]["heater.energy"] > fit["weights"]["heater.comfort"]


def test_the_study_scores_every_arm_on_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("SMARTHOME_WORKERS", "1")
    left_out = ("agnostic", "plain_sum", "shared_trunk", "independent_dqn", "centralized_dqn")
    fewer = [f"task.rivals.{name}=null" for name in left_out]
    arguments = ["experiment=preferences", "task.quick=true", f"hydra.run.dir={tmp_path}"]
    study = smarthome.run([*arguments, *SMALL[1:], *fewer], verbose=False)
    episodes = study.table("random_weights")
    assert episodes.groupby("episode")["optimal_return"].nunique().eq(1).all()
    assert study["arms"]["mpc"]["median_pct"] == pytest.approx(0, abs=0.01)
    assert study["arms"]["madrl"]["median_pct"] > 10
    assert study["arms"]["preferences_input"]["scheduled_pct"] is None
    assert (tmp_path / "plots/objectives.png").exists()

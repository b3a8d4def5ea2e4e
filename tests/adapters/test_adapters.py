import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import RescaleObservation
from pettingzoo.test import parallel_api_test, parallel_seed_test
from stable_baselines3.common.env_checker import check_env as check_for_sb3

import smarthome
from smarthome.agents.session import Session

NAMES = [name for name in gymnasium.registry if name.startswith("smarthome/")]
HEATER_EV = "smarthome/HeaterEV-v0"


@pytest.mark.parametrize("name", NAMES)
def test_gymnasium_checker(name):
    check_env(gymnasium.make(name).unwrapped, skip_render_check=True)


@pytest.mark.parametrize("home", ["heater", "heater_ev", "nrel_home", "family_home"])
def test_pettingzoo_checkers(home):
    parallel_api_test(smarthome.parallel_env(home), num_cycles=200)
    parallel_seed_test(lambda: smarthome.parallel_env(home), num_cycles=20)


def test_the_views_agree():
    single, wide = gymnasium.make(HEATER_EV), gymnasium.make_vec(HEATER_EV, 1)
    vector = gymnasium.make(HEATER_EV, vector_reward=True, disable_env_checker=True)
    parallel = smarthome.parallel_env()
    for env in (single, wide, vector, parallel):
        env.reset(seed=0)
    for step, action in enumerate(np.random.default_rng(0).integers(5, size=(72, 2))):
        observation, reward, terminated, truncated, info = single.step(action)
        assert (terminated, truncated) == (False, step == 71)
        if step == 0:
            assert reward == pytest.approx(np.dot(info["rewards"], [0.7, 0.2, 0.1] * 2))
        batched = wide.step(action[None])
        assert batched[0][0].tolist() == observation.tolist()
        assert batched[1][0] == pytest.approx(reward)
        channels = vector.step(action)[1]
        assert channels in vector.unwrapped.reward_space
        assert channels == pytest.approx(info["rewards"])
        by_agent = parallel.step({"heater": action[0], "ev": action[1]})[1]
        assert sum(by_agent.values()) == pytest.approx(reward)


def test_the_nrel_day_truly_ends_and_can_be_seen_as_in_the_paper():
    env = gymnasium.make("smarthome/NrelHome-v0", overrides=["env.observation=paper"])
    assert env.reset(seed=0)[0].shape == (77,)
    ends = [env.step([0, 0, 0, 0])[2:4] for _ in range(144)]
    assert ends == [(False, False)] * 143 + [(True, False)]


def test_both_kinds_of_autoreset():
    idle = np.zeros((3, 1), dtype=int)
    later = gymnasium.make_vec("smarthome/Heater-v0", 3)
    at_once = gymnasium.make_vec("smarthome/Heater-v0", 3, autoreset_mode="SameStep")
    for env in (later, at_once):
        env.reset(seed=0)
    for _ in range(24):
        last, same = later.step(idle), at_once.step(idle)
    assert last[3].all() and same[3].all()
    assert np.array_equal(same[4]["final_obs"], last[0])
    first, reward, _, truncated, _ = later.step(idle)
    assert np.array_equal(first, same[0])
    assert not reward.any() and not truncated.any()


@pytest.mark.parametrize("action", [[5, 0], [-1, 0], [0.5, 1], [1], [1, 1, 1], ["a", "b"], None])
def test_an_action_that_does_not_exist_is_refused(action):
    env = gymnasium.make(HEATER_EV).unwrapped
    env.reset(seed=0)
    with pytest.raises(smarthome.SmarthomeError, match="one whole number for each"):
        env.step(action)


@pytest.mark.parametrize("actions", ["multi_discrete", "flat", "continuous"])
def test_each_form_of_action_passes_both_checkers(actions):
    env = gymnasium.make(HEATER_EV, actions=actions, scaled=True).unwrapped
    check_env(env, skip_render_check=True)
    check_for_sb3(env)


@pytest.mark.parametrize(("actions", "action"), [("flat", 3 * 5 + 1), ("continuous", [0.3, -0.5])])
def test_other_forms_stand_for_settings(actions, action):
    usual, other = gymnasium.make(HEATER_EV), gymnasium.make(HEATER_EV, actions=actions)
    for env in (usual, other):
        env.reset(seed=0)
    assert np.array_equal(usual.step([3, 1])[0], other.step(action)[0])
    for bad in (np.nan * np.array(action), [action, action], "on"):
        with pytest.raises(smarthome.SmarthomeError, match="an action is one"):
            other.step(bad)


def test_a_continuous_appliance_gets_any_power():
    overrides = ["env.appliances.heater.settings=null", "env.appliances.heater.max_kw=4"]
    scored = smarthome.score(
        lambda _: [-0.3], ["env=heater", "eval.optimum=false", *overrides], actions="continuous"
    )
    assert scored.trajectories["heater.kw"].to_numpy() == pytest.approx(0.35 * 4)


@pytest.mark.parametrize("name", NAMES)
def test_bounds_are_finite_and_no_policy_reaches_past_them(name):
    envs, rng = gymnasium.make_vec(name, 32), np.random.default_rng(0)
    space, counts = envs.single_observation_space, envs.single_action_space.nvec
    narrow = [not feature.endswith(".urgency") for feature in envs.session.features]
    assert np.abs([space.low, space.high])[:, narrow].max() < 200 and space.is_bounded()
    envs.reset(seed=0)
    settings = np.vstack([0 * counts, counts - 1, rng.integers(counts, size=(30, len(counts)))])
    while not envs.session.simulator.done:
        settings[16:] = rng.integers(counts, size=(16, len(counts)))
        seen = envs.step(settings)[0]
        assert np.array_equal(seen, Session.observe(envs.session))


def test_rescaled_and_scaled_observations():
    plain, scaled = (gymnasium.make(HEATER_EV, scaled=scaled) for scaled in (False, True))
    indoor_c = plain.reset(seed=0)[0][0]
    assert scaled.reset(seed=0)[0][0] == pytest.approx((indoor_c - 20) / 3, abs=1e-5)
    rescaled = RescaleObservation(plain, np.float32(0), np.float32(1)).reset(seed=0)[0]
    assert rescaled[0] == pytest.approx((indoor_c + 100) / 220)


@pytest.mark.parametrize("actions", ["multi_discrete", "flat"])
def test_masks_are_what_sample_takes(actions):
    options = {"overrides": ["env.enforcement=strong"], "actions": actions}
    env = gymnasium.make("smarthome/NrelHome-v0", **options).unwrapped
    envs = gymnasium.make_vec("smarthome/NrelHome-v0", 2, **options)
    info = env.reset(seed=0)[1]
    for _ in range(100):
        action = env.action_space.sample(mask=info["action_mask"])
        settings = env.session.actions.decode(action, 1)[0]
        assert env.session.legal()[0, range(len(settings)), settings].all()
        info = env.step(action)[4]
    assert not env.action_masks().all()
    mask = envs.reset(seed=0)[1]["action_mask"][1]
    assert envs.single_action_space.sample(mask=mask) in envs.single_action_space


def test_a_list_of_seeds_and_a_step_limit_act_as_in_gymnasiums_own_vector():
    options = {"max_episode_steps": 3, "vector_reward": True}
    ours = gymnasium.make_vec(HEATER_EV, 2, **options)
    theirs = gymnasium.make_vec(HEATER_EV, 2, "sync", max_episode_steps=3)
    assert np.array_equal(ours.reset(seed=[7, 3])[0], theirs.reset(seed=[7, 3])[0])
    for step in range(9):
        mine, its = (env.step(np.ones((2, 2), dtype=int)) for env in (ours, theirs))
        assert np.array_equal(mine[0], its[0])
        assert mine[3].tolist() == its[3].tolist() == [step % 4 == 2] * 2
        assert (mine[1].dtype, mine[1].shape) == (np.float32, (2, 6))
    with pytest.raises(smarthome.SmarthomeError, match="2 homes need as many seeds"):
        ours.reset(seed=[1])


@pytest.mark.parametrize("name", NAMES)
def test_a_pickled_environment_goes_on_from_where_it_was(name):
    env = gymnasium.make(name)
    env.reset(seed=0)
    env.step(action := env.action_space.sample())
    copy = pickle.loads(pickle.dumps(env))
    assert np.array_equal(copy.step(action)[0], env.step(action)[0])
    assert np.array_equal(copy.reset()[0], env.reset()[0])


def test_the_other_views_can_be_pickled():
    for env in (smarthome.parallel_env(render_mode=None), gymnasium.make_vec(HEATER_EV, 2)):
        env.reset(seed=0)
        np.testing.assert_equal(pickle.loads(pickle.dumps(env)).reset()[0], env.reset()[0])


def test_a_function_is_scored_on_a_runs_own_episodes(tiny_run):
    run = tiny_run("agent=madrl")
    policy, overrides = smarthome.load_policy(run), ["eval.episodes=6", "eval.optimum=false"]
    for batched in (False, True):
        scored = smarthome.score(policy.act, overrides, batched=batched)
        assert scored.episodes["return"].tolist() == run.table("episodes")["return"].tolist()
        assert scored.metrics["rule"] == run["rule"]


def test_a_function_that_acts_badly_is_named_with_the_step():
    def late(observation):
        return [0, np.nan if observation[-1] == 5 else 0]  # the last feature is the hour

    with pytest.raises(smarthome.SmarthomeError, match=r"agent=late\(\): at step 5: an action"):
        smarthome.score(late, ["eval.episodes=2"])

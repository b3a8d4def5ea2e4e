import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import smarthome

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


def test_stable_baselines_ppo_learns():
    torch.set_num_threads(1)
    envs = VecNormalize(make_vec_env(lambda: gymnasium.make(HEATER_EV), 8, seed=0), gamma=0.9)
    model = PPO(
        "MlpPolicy", envs, n_steps=144, batch_size=288, gamma=0.9, learning_rate=2e-3, seed=0
    )
    model.learn(25_000)
    returns = [episode["r"] for episode in model.ep_info_buffer]
    assert np.mean(returns) > -1000  # random settings give -4,650

"""Trains DQNs with rejax and prints the seconds, compiling included: NETWORKS STEPS.

It runs in its own process, so that JAX's threads and start-up never touch our side's timing.
"""

import sys
import time

import jax
import jax.numpy as jnp
from flax import linen
from gymnax.environments import spaces
from rejax import DQN
from rejax.networks import DiscreteQNetwork, EpsilonGreedyPolicy

FEATURES, ACTIONS = 12, 5


class Noise:
    """Has the sizes of `heater_ev` and next to no cost, so the peer pays for learning alone."""

    default_params = None

    def step(self, key, step, action, params):
        observation = jax.random.normal(key, (FEATURES,))
        return observation, step + 1, observation[action], step % 72 == 71, {}

    def reset(self, key, params):
        return jnp.zeros(FEATURES), jnp.int32(0)

    def action_space(self, params=None):
        return spaces.Discrete(ACTIONS)

    def observation_space(self, params):
        return spaces.Box(-10, 10, (FEATURES,))


def main(networks: int, steps: int) -> None:
    learner = DQN.create(
        env=Noise(),
        num_envs=1,
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
        buffer_size=10_000,
        fill_buffer=32,
        batch_size=32,
        learning_rate=0.001,
        target_update_freq=10,
    ).replace(
        agent=EpsilonGreedyPolicy(DiscreteQNetwork)(
            hidden_layer_sizes=(16, 16, 16), action_dim=ACTIONS, activation=linen.relu
        ),
        eval_callback=lambda *_: (),
    )
    train = jax.jit(jax.vmap(lambda key: learner.train(key)[0].q_ts.params))
    keys = jax.random.split(jax.random.PRNGKey(0), networks)
    started = time.perf_counter()
    jax.block_until_ready(train(keys))
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""`heater_ev` against Gymnasium's CartPole, through `gymnasium.make` and `make_vec`."""

import time

import gymnasium

import smarthome  # noqa: F401  (registers the environments)

OURS, PEER = "smarthome/HeaterEV-v0", "CartPole-v1"
REPEATS = 5


def seconds_per_step(env, steps: int) -> float:
    """The best of several passes, resets included."""
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(steps)]
    resets_itself = isinstance(env, gymnasium.vector.VectorEnv)
    passes = []
    for _ in range(REPEATS):
        env.reset(seed=0)
        started = time.perf_counter()
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if not resets_itself and (terminated or truncated):
                env.reset()
        passes.append((time.perf_counter() - started) / steps)
    return min(passes)


def rows() -> list[tuple[str, float, str, float]]:
    one = [seconds_per_step(gymnasium.make(name), 7200) for name in (OURS, PEER)]
    wide = [seconds_per_step(gymnasium.make_vec(name, 4096), 730) for name in (OURS, PEER)]
    return [
        ("A step of one home", one[0], "CartPole", one[1]),
        ("A step of 4,096 homes", wide[0], "vector CartPole", wide[1]),
    ]

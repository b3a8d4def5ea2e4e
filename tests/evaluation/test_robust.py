import numpy as np
import pytest
from scipy.stats import norm

from smarthome.evaluation.bootstrap import PairedBootstrap, estimate
from smarthome.evaluation.robust import interquartile_mean, probability_of_improvement

TRIALS = 200


def test_values_worked_out_by_hand():
    bootstrap = PairedBootstrap(np.arange(4), 200, 0)
    returns = np.array([[-900.0, 2, 3, 4], [1, 5, 6, 50]])
    assert interquartile_mean(returns, bootstrap, 0)[0] == (2 + 3 + 4 + 5) / 4
    # Of two pairs of seeds in each episode: none, one and a tie, both, one.
    others = np.array([[2.0, 2, 0, 5]])
    chance, low, high = probability_of_improvement(returns, others, bootstrap, (0, 1))
    assert 0 <= low < chance == (0 + 1.5 + 2 + 1) / 8 < high <= 1


def test_winning_every_episode_leaves_doubt():
    bootstrap, ones = PairedBootstrap(np.arange(10), 200, 0), np.ones((1, 10))
    found = probability_of_improvement(ones, 0 * ones, bootstrap, (0, 1))
    assert found == pytest.approx((1, 0.722, 1), abs=1e-3)  # Wilson's interval for 10 of 10


@pytest.mark.parametrize(
    ("seeds", "seed_sd", "day_sd", "noise_sd", "lead"),
    [(3, 1, 0, 0.05, 0), (3, 1, 1, 1, 1), (3, 0.1, 1, 0.3, 0.5), (1, 0, 1, 1, 1.5)],
)
def test_intervals_cover_the_truth(seeds, seed_sd, day_sd, noise_sd, lead):
    rng, covered = np.random.default_rng(0), []
    true_chance = norm.cdf(lead / np.sqrt(2 * (seed_sd**2 + noise_sd**2)))
    for trial in range(TRIALS):
        bootstrap, days = PairedBootstrap(np.arange(24), 400, trial), rng.normal(0, day_sd, 24)
        first, second = (
            mean + days + rng.normal(0, seed_sd, (seeds, 1)) + rng.normal(0, noise_sd, (seeds, 24))
            for mean in (lead, 0)
        )
        _, low, high = estimate(interquartile_mean(first, bootstrap, 0))
        _, least, most = probability_of_improvement(first, second, bootstrap, (0, 1))
        covered.append((low <= lead <= high, least <= true_chance <= most))
    assert np.mean(covered, 0).min() > 0.9  # 95%, less three standard errors of these trials

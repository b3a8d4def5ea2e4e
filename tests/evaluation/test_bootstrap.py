import numpy as np
import pytest
from scipy import stats

from smarthome.evaluation.bootstrap import PairedBootstrap, estimate

TRIALS = 2000  # a coverage of 95% is then measured to within 1%, nineteen times in twenty


def test_three_seeds_give_students_interval():
    by_seed = np.array([-2468.0, -742.0, -541.0])
    means = PairedBootstrap(np.arange(4), 20_000, 0).means(np.tile(by_seed[:, None], (1, 1, 4)), 0)
    expected = stats.t.interval(0.95, 2, by_seed.mean(), stats.sem(by_seed))
    assert estimate(means[0]) == pytest.approx((by_seed.mean(), *expected), abs=150)


def test_left_out_values_count_for_nothing():
    values = np.array([[[1.0, np.nan, 3.0]], [[np.nan] * 3]])
    some, none = PairedBootstrap(np.arange(3), 100, 0).means(values, 0)
    assert estimate(some)[0] == 2
    assert np.isnan(estimate(none)).all()


@pytest.mark.parametrize(
    ("seeds", "seed_sd", "day_sd", "noise_sd"),
    [(3, 1, 0, 0), (3, 1, 1, 1), (3, 0.1, 1, 0.1), (2, 1, 0.3, 1), (1, 0, 1, 1), (10, 1, 0, 1)],
)
def test_intervals_cover_the_truth(seeds, seed_sd, day_sd, noise_sd):
    """Two arms with true means of 0 meet the same 8 days. Each trial is one measure."""
    rng, covered = np.random.default_rng(0), []
    for trial in range(10):
        bootstrap, shape = PairedBootstrap(np.arange(8), 2000, trial), (TRIALS // 10, seeds, 8)
        days = rng.normal(0, day_sd, (shape[0], 1, 8))
        first, second = (
            bootstrap.means(
                days + rng.normal(0, seed_sd, (*shape[:2], 1)) + rng.normal(0, noise_sd, shape), arm
            )
            for arm in (0, 1)
        )
        low, high = np.percentile([first[:, 1:], (first - second)[:, 1:]], [2.5, 97.5], axis=-1)
        covered.append((low <= 0) & (high >= 0))
    of_a_mean, of_a_difference = np.mean(covered, (0, 2))
    assert 0.935 < of_a_mean < 0.995
    assert of_a_difference > 0.935

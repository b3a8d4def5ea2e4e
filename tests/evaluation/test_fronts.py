import numpy as np
import pytest

from smarthome.evaluation.fronts import hypervolume, largest_setback_pct, reference_point


def test_hypervolume_counts_mixtures_and_ignores_dominated_points():
    points = np.array([[3.0, 1], [1, 3], [2, 2], [2.5, 2.5], [0, 5]])
    assert hypervolume(points, np.array([4.0, 4])) == pytest.approx(3 * 3 - 2 * 2 / 2 + 0.5 * 1 / 2)
    assert hypervolume(points, np.array([0.0, 0])) == 0


def test_the_reference_lies_just_past_the_ends():
    assert reference_point(np.array([[0.0, 30], [10, 10]])) == pytest.approx([11, 32])


def test_a_setback_counts_from_the_best_so_far():
    assert largest_setback_pct(np.array([10.0, 4, 5, 6, 0])) == 20
    assert largest_setback_pct(np.array([3.0, 3, 3])) == 0

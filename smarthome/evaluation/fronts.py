"""Two-objective fronts of penalties [points, 2], where less is better."""

import numpy as np
from scipy.spatial import ConvexHull

from smarthome.schema import Array

REFERENCE_MARGIN = 0.1  # of the front's range, so that its two ends count too


def reference_point(front: Array) -> Array:
    return front.max(0) + REFERENCE_MARGIN * np.ptp(front, axis=0)


def hypervolume(points: Array, reference: Array) -> float:
    """The area up to the reference that the points dominate, or any mixture of them.

    Without mixtures, the area would tell more about where a front was sampled than how good it is.
    """
    points = np.vstack([points, *(_crossings(points, axis, reference[axis]) for axis in (0, 1))])
    inside = points[(points <= reference).all(1)]
    if not (inside < reference).any(0).all():
        return 0.0
    shadows = [np.where(keeps, inside, reference) for keeps in ([True, False], [False, True])]
    corners = (np.vstack([inside, *shadows, reference]) - reference) / (reference - inside.min(0))
    return float(
        ConvexHull(corners, qhull_options="QJ").volume * np.prod(reference - inside.min(0))
    )


def _crossings(points: Array, axis: int, level: float) -> Array:
    """The mixtures of two points that lie just at `level` on one axis."""
    below, above = points[points[:, axis] < level, None], points[points[:, axis] > level]
    shares = (level - below[..., axis]) / (above[:, axis] - below[..., axis])
    mixtures = (below + shares[..., None] * (above - below)).reshape(-1, 2)
    mixtures[:, axis] = level
    return mixtures


def largest_setback_pct(penalties: Array) -> float:
    """How far a penalty that should only fall ever climbs back, as a share of its range."""
    setback = (penalties - np.minimum.accumulate(penalties)).max()
    return float(100 * setback / np.ptp(penalties)) if setback else 0.0

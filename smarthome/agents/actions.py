"""The forms that an outside learner's actions may take, and the settings that they stand for."""

import math
from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from gymnasium import spaces

from smarthome.agents.base import Action, checked_powers
from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.appliances.base import is_continuous
from smarthome.homes.home import Home
from smarthome.homes.observation import MOST_JOINT_ACTIONS, joint_settings
from smarthome.schema import Array

ActionForm: TypeAlias = Literal["multi_discrete", "flat", "continuous", "binned"]


class Actions(Protocol):
    space: spaces.Space[Any]

    def decode(self, actions: Any, homes: int) -> Array | Action:
        """One action for each home -> settings [homes, appliances]. Others are refused."""

    def mask(self, legal: Array) -> Any:
        """`legal` of one home as `space.sample` takes it; None if the space takes no mask."""


class BySetting:
    """A setting for each appliance, or an `Action` that has powers too."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.space: spaces.Space[Any] = spaces.MultiDiscrete(list(home.setting_counts))
        self._counts = np.array(home.setting_counts, dtype=np.uint64)

    def decode(self, actions: Any, homes: int) -> Array | Action:
        if not isinstance(actions, Action):
            return self._settings(actions, homes)
        power_kw = _rows(actions.power_kw, homes, len(self._counts))
        if power_kw is None:
            raise SmarthomeError(
                f"power_kw has a number or NaN for each of {list(self.home.appliances)}, and NaN "
                "for one with fixed settings"
            )
        power_kw = checked_powers(power_kw.astype(float), self.home)
        return Action(self._settings(actions.settings, homes), power_kw)

    def _settings(self, actions: Any, homes: int) -> Array:
        if (settings := _whole_numbers(actions, homes, self._counts)) is None:
            raise SmarthomeError(
                f"an action is one whole number for each of {list(self.home.appliances)}, "
                f"from 0 to below {list(self.home.setting_counts)}"
            )
        return settings

    def mask(self, legal: Array) -> tuple[Array, ...]:
        rows = zip(legal.astype(np.int8), self.home.setting_counts, strict=True)
        return tuple(row[:count] for row, count in rows)


class Flat:
    """One number for all the settings, the last appliance's changing fastest."""

    def __init__(self, home: Home) -> None:
        count = joint_action_count(home)
        self.space: spaces.Space[Any] = spaces.Discrete(count)
        self.settings = joint_settings(home.setting_counts)
        self._counts = np.array([count], dtype=np.uint64)

    def decode(self, actions: Any, homes: int) -> Array:
        if (numbers := _whole_numbers(actions, homes, self._counts)) is None:
            raise SmarthomeError(f"an action is one whole number from 0 to below {self._counts[0]}")
        return self.settings[numbers[:, 0]]

    def mask(self, legal: Array) -> Array:
        return np.array(legal[np.arange(len(legal)), self.settings].all(-1), dtype=np.int8)


class Binned:
    """A number from −1 to 1 for each appliance, whose settings share that range equally."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.space: spaces.Space[Any] = spaces.Box(-1, 1, (len(home.appliances),), np.float32)
        self._counts = np.array(home.setting_counts)

    def decode(self, actions: Any, homes: int) -> Array | Action:
        rows = _rows(actions, homes, len(self._counts))
        if rows is None or not np.isfinite(rows).all():
            raise SmarthomeError(
                f"an action is one number from -1 to 1 for each of {list(self.home.appliances)}"
            )
        return self._of_shares((rows.astype(float).clip(-1, 1) + 1) / 2)

    def _of_shares(self, shares: Array) -> Array | Action:
        return np.minimum((shares * self._counts).astype(int), self._counts - 1)

    def mask(self, legal: Array) -> None:
        return None


class Continuous(Binned):
    """The same, but an appliance that takes any power gets one between its least and its most."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._least_kw, self._most_kw = np.transpose(
            [
                appliance.power_limits_kw() if is_continuous(appliance) else (np.nan, np.nan)
                for appliance in home.appliances.values()
            ]
        )

    def _of_shares(self, shares: Array) -> Action:
        power_kw = self._least_kw + shares * (self._most_kw - self._least_kw)
        return Action(np.asarray(super()._of_shares(shares)), power_kw)


def actions_of(home: Home, form: ActionForm) -> Actions:
    forms: dict[str, Callable[[Home], Actions]] = {
        "multi_discrete": BySetting,
        "flat": Flat,
        "continuous": Continuous,
        "binned": Binned,
    }
    if form not in forms:
        raise SmarthomeError(f"actions={form} is not known. {suggest(form, forms)}")
    if not home.appliances:
        raise SmarthomeError(f"env={home.name} has nothing to control")
    return forms[form](home)


def joint_action_count(home: Home) -> int:
    if (count := math.prod(home.setting_counts)) > MOST_JOINT_ACTIONS:
        raise SmarthomeError(
            f"it has {count:,} joint actions, and flat actions allow {MOST_JOINT_ACTIONS:,}"
        )
    return count


def _rows(actions: Any, homes: int, width: int) -> Array | None:
    try:
        array = np.asarray(actions)
    except ValueError:  # ragged
        return None
    fits = array.size == homes * width and (array.ndim < 2 or array.shape == (homes, width))
    return array.reshape(homes, width) if fits and array.dtype.kind in "iubf" else None


def _whole_numbers(actions: Any, homes: int, counts: Array) -> Array | None:
    rows = _rows(actions, homes, len(counts))
    if rows is None or (rows.dtype.kind == "f" and not np.isfinite(rows).all()):
        return None
    # One row for each appliance. Viewed as unsigned, a negative setting is too large.
    columns = rows.T.astype(np.int64, order="C")
    in_range = np.maximum.reduce(columns.view(np.uint64), 1) < counts
    whole = rows.dtype.kind != "f" or (rows == columns.T).all()
    return columns.T if whole and all(in_range) else None

"""Makes many training days out of few, so that a learner cannot know them by heart."""

from dataclasses import dataclass, replace

import numpy as np

from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.derived import Signals
from smarthome.homes.episodes import Episodes
from smarthome.scenarios.forecaster import PRICES, USUAL_PRICE, Forecaster, variation
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array, NonNegative, Positive, Settings

SPIKE_MEAN_STEPS = 2.2
SPIKE_SPREAD = 1.0  # standard deviation of the logarithm of a spike's height
DOWNWARD_SPIKE_SHARE = 0.15


@dataclass(frozen=True, kw_only=True)
class Augmentation(Settings):
    level_spread: NonNegative = 0.0  # of the logarithm of a factor on all of a day's prices
    spikes: NonNegative = 0.0  # added to an episode's real-time prices, on average
    spike_height: Positive = 1.0  # the median, in multiples of the day's mean price
    outdoor_spread_c: NonNegative = 0.0

    def applied(self, episodes: Episodes, rng: np.random.Generator) -> Episodes:
        if not (self.level_spread or self.spikes or self.outdoor_spread_c):
            return episodes
        signals, count = dict(episodes.signals), len(episodes)
        forecaster = episodes.forecaster
        assert isinstance(forecaster, Forecaster)
        if "price" in forecaster.series and (self.level_spread or self.spikes):
            level = rng.lognormal(0, self.level_spread, count)
            signals["price"] = level * (signals["price"] + self._spikes(signals["price"], rng))
            for name in signals.keys() & {"day_ahead", "export_price", USUAL_PRICE}:
                signals[name] = level * signals[name]
            signals |= {variation(name)[0]: level for name in PRICES}
        if "outdoor_c" in signals and self.outdoor_spread_c:
            signals[variation("outdoor_c")[1]] = shift = rng.normal(0, self.outdoor_spread_c, count)
            signals["outdoor_c"] = signals["outdoor_c"] + shift
        if self.level_spread or self.spikes:
            signals |= Signals.of(
                forecaster.home, {name: signals[name] for name in forecaster.series}
            )
        shape = episodes.signals[LOCAL_MINUTE].shape
        return replace(episodes, signals={k: np.broadcast_to(v, shape) for k, v in signals.items()})

    def _spikes(self, price: Array, rng: np.random.Generator) -> Array:
        added = np.zeros(price.shape)
        for step, episode in np.argwhere(rng.random(price.shape) < self.spikes / len(price)):
            sign = -1 if rng.random() < DOWNWARD_SPIKE_SHARE else 1
            height = sign * self.spike_height * rng.lognormal(0, SPIKE_SPREAD)
            added[step : step + rng.geometric(1 / SPIKE_MEAN_STEPS), episode] = height
        return added * np.abs(price).mean(0)


def usual_augmentation(scenario: Scenario) -> Augmentation:
    """For the weather and the prices that will follow the training days."""
    has_market = scenario.home.clock.carries_over and scenario.hourly_price is None
    return Augmentation(
        level_spread=0.3 * has_market,
        spikes=1.0 * has_market,
        outdoor_spread_c=4.0 * (scenario.outdoor_range_c is None),
    )

import pytest

# A house that cools within hours, and dear energy. The optimum keeps it a little cool and earns
# −85. The rule earns −98, random settings −123, and an untrained network about −205.
THRIFTY_HOME = (
    *("env=heater", "env.tariff.penalty_per_kwh=5", "eval.episodes=50"),
    *("weights=constant", "weights.objectives={comfort:1,energy:1}"),
    "env.appliances.heater={settings:5,penalty:0.08,time_constant_hours:1,max_kw:1.2}",
)


@pytest.fixture
def lead_over_rule(tiny_run):
    """That of the worst seed, on a home where a few seconds of learning beat the rule."""

    def train(*overrides):
        run = tiny_run(*THRIFTY_HOME, *overrides)
        return min(run["eval"]["return_by_seed"]) - run["rule"]["return_mean"]

    return train

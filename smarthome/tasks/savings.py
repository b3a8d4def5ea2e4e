"""`task=savings`: a controller's bills beside fair baselines, as one page for the home's owner."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from smarthome.config.schema import Config
from smarthome.config.world import World
from smarthome.errors import SmarthomeError
from smarthome.homes.home import Home
from smarthome.runner.jobs import Results, caveats, open_world
from smarthome.schema import NonNegative, Settings
from smarthome.storage.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class SavingsOptions(Settings):
    """Prices are in whole units of the currency."""

    battery_price: NonNegative | None = None
    battery_price_per_kwh: NonNegative | None = None
    panels_price: NonNegative | None = None
    panels_price_per_kw: NonNegative | None = None
    panels_price_per_scale: NonNegative | None = None

    def check(self, config: Config) -> None:
        home = config.home
        if not home.clock.carries_over:
            raise SmarthomeError(
                f"env={home.name} starts every episode afresh, so its savings would not be real; "
                "add env.carry_over=true, or use task=compare"
            )
        if not home.priced:
            raise SmarthomeError(
                f"env={home.name} has no prices, and so no bill: add prices=file or prices=hourly, "
                "or give env.tariff its rates"
            )
        sized_to_nothing = None in config.plain["env"]["appliances"].values()
        for device, there in (("battery", home.batteries), ("panels", home.generators)):
            if self._is_priced(device) and not (there or sized_to_nothing):
                raise SmarthomeError(f"task.{device}_price is given, but the home has no {device}")
        self.purchases(home)

    def _is_priced(self, device: str) -> bool:
        keys = (field.name for field in fields(self) if field.name.startswith(device))
        return any(getattr(self, key) is not None for key in keys)

    def purchases(self, home: Home) -> dict[str, float]:
        """The price of each device that has one. One of size 0 is not bought."""
        prices = {}
        for name in home.batteries if self._is_priced("battery") else ():
            capacity_kwh = getattr(home.appliances[name], "capacity_kwh", 0.0)
            per_kwh = self.battery_price_per_kwh or 0
            prices[name] = (self.battery_price or 0) + per_kwh * capacity_kwh
        for name in home.generators if self._is_priced("panels") else ():
            panels = home.passives[name]
            peak_kw = getattr(panels, "peak_kw", None)
            if self.panels_price_per_kw and not peak_kw:
                raise SmarthomeError(
                    f"env.appliances.{name} has no peak_kw to price; "
                    "use task.panels_price_per_scale, the price of the size that was measured"
                )
            per_scale = (self.panels_price_per_kw or 0) * (peak_kw or 0)
            per_scale += self.panels_price_per_scale or 0
            if panels.scale:
                prices[name] = (self.panels_price or 0) + per_scale * panels.scale
        return prices


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.reporting.savings_text import say_savings
    from smarthome.runner.parallel import run_jobs
    from smarthome.runner.savings_jobs import controller_of, savings_jobs

    jobs, controller = savings_jobs(config), controller_of(config)
    world = open_world(jobs[controller], folder)
    results = run_jobs(jobs, folder)
    tables = _tables(results, controller, config)
    for name, table in tables.items():
        folder.write_table(f"{name}.csv", table)
    metrics = {
        "agent": controller,
        "env": config.name("env"),
        **caveats(config),
        **{key: results[controller][key] for key in ("train", "eval", "decisions")},
        **_basis(config, world, results[controller]),
        "annual": _by_first_column(tables["annual"]),
        "savings": _by_first_column(tables["savings"]),
    }
    metrics["payback"] = _payback(config, metrics["savings"])
    say_savings(folder, metrics)
    if not config.plots:
        _write_page(folder, metrics)
    return metrics


def _tables(
    results: dict[str, Results], controller: str, config: Config
) -> dict[str, "pd.DataFrame"]:
    from smarthome.evaluation import savings

    arms = {
        name: savings.Played(*map(job.table, ("episodes", "bills", "trajectories")))
        for name, job in results.items()
    }
    return {
        "annual": savings.annual_table(arms, config.home),
        "monthly": savings.monthly_table(arms),
        "savings": savings.savings_table(arms, controller, config.eval.seed),
        "week": savings.typical_week(arms, controller),
    }


def _by_first_column(table: "pd.DataFrame") -> dict[Any, Any]:
    table = table.set_index(table.columns[0])
    return table.astype(object).where(table.notna(), None).to_dict("index")


def _basis(config: Config, world: World, job: Results) -> dict[str, Any]:
    """What the figures rest on, so that the page needs none of the data files."""
    from smarthome.config.registries import AGENTS
    from smarthome.reporting.currency import currency_of
    from smarthome.reporting.savings_basis import devices, sources

    steps = job.table("trajectories")
    first_day, last_day = steps["time_local"][steps["step"] == 0].iloc[[0, -1]].str[:10]
    home, agent = world.problem.home, AGENTS.builder(job["agent"])
    return {
        "currency": currency_of(home.tariff, world.series.get("price")),
        "days": job["eval"]["episodes"],
        "first_day": first_day,
        "last_day": last_day,
        "timezone": world.timezone,
        "trained_on": world.data["train"] if config.learns and home.appliances else None,
        "knows_the_future": getattr(agent, "knows_the_future", False),
        "devices": devices(config.plain["env"]["appliances"], home),
        "sources": sources(home, world.series),
    }


def _payback(config: Config, savings: dict[str, Any]) -> dict[str, Any] | None:
    from smarthome.evaluation.savings import NO_BATTERY, NOT_BOUGHT

    if not (prices := config.task.purchases(config.home)):
        return None
    against = NOT_BOUGHT if NOT_BOUGHT in savings else NO_BATTERY
    price_cents, saved_cents = 100 * sum(prices.values()), savings[against]["saved_cents"]
    years = price_cents / saved_cents if saved_cents >= 1 else None
    return {"devices": list(prices), "price_cents": price_cents, "against": against, "years": years}


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.savings_plots import draw_savings

    draw_savings(folder, metrics, config.home)
    _write_page(folder, metrics)


def _write_page(folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.page import write_page

    write_page(folder, metrics | {"task": "savings"})

"""`task=plan`: the coming schedule from a given moment and state, with its expected bill."""

from dataclasses import dataclass
from typing import Annotated, Any

from annotated_types import Le

from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.homes.home import HORIZON_HOURS
from smarthome.runner.jobs import caveats
from smarthome.schema import NonNegative, Settings
from smarthome.storage.folder import RunFolder


@dataclass(frozen=True, kw_only=True)
class PlanOptions(Settings):
    now: str | None
    state: dict[str, dict[str, Any]]
    hours: Annotated[NonNegative, Le(HORIZON_HOURS)]
    peak_kw: NonNegative
    month_kwh: NonNegative

    def check(self, config: Config) -> None:
        if not config.home.clock.carries_over:
            raise SmarthomeError(
                f"task=plan needs time that runs on, and env={config.home.name} has separate "
                "episodes; add env.carry_over=true"
            )
        if config.learns:
            raise SmarthomeError(
                f"task=plan trains nothing, so it cannot use agent={config.name('agent')}; "
                "use agent=mpc, agent=timer or agent=rule"
            )


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    import pandas as pd

    from smarthome.deploy.planner import HomePlanner
    from smarthome.reporting.labels import label
    from smarthome.reporting.summary import for_terminal, title

    options: PlanOptions = config.task
    planner = HomePlanner(config)
    schedule = planner.plan(
        options.now,
        options.state,
        hours=options.hours,
        peak_kw=options.peak_kw,
        month_kwh=options.month_kwh,
    )
    metrics = {
        "agent": config.name("agent"),
        "env": config.name("env"),
        **caveats(config),
        "start": schedule.table["time"].iloc[0],
        "timezone": planner.timezone,
        "step_minutes": config.home.clock.step_minutes,
        "power_kw": schedule.power_kw,
        "heat_to_c": schedule.heat_to_c,
        "cool_to_c": schedule.cool_to_c,
        "expected_bill_cents": schedule.bill.get("total_cents"),
        "bill": schedule.bill,
        "notes": schedule.notes,
    }
    folder.write_table("plan.csv", schedule.table)
    folder.write_json("plan.json", metrics | {"steps": schedule.table.to_dict("records")})
    rows = {f"{name} now (kW)": power_kw for name, power_kw in schedule.power_kw.items()}
    rows |= {f"{name}: heat to (°C)": value for name, value in schedule.heat_to_c.items()}
    rows |= {f"{name}: cool to (°C)": value for name, value in schedule.cool_to_c.items()}
    rows |= {label(part): cents for part, cents in schedule.bill.items() if cents}
    summary = pd.DataFrame(rows.items(), columns=[f"From {metrics['start']}", "Expected"])
    folder.write_table("summary.csv", summary)
    folder.say(for_terminal(summary, f"Plan of {title(metrics)}"))
    for note in schedule.notes:
        folder.say(note)
    return metrics


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.plan_plot import draw_plan

    draw_plan(folder, config.home, metrics)

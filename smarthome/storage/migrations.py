"""Brings a config that an earlier release saved up to the present format, with the same meaning."""

import copy
from importlib.resources import files
from typing import Any

import yaml

from smarthome.errors import SmarthomeError

FORMAT = 2


def check_format(found: object, place: object) -> None:
    if found not in range(1, FORMAT + 1):
        raise SmarthomeError(
            f"{place} has format {found}, and this version of smarthome reads formats 1 to {FORMAT}"
        )


def migrated(saved: dict[str, Any], place: object) -> dict[str, Any]:
    """Format 1 wrote no `format` into its configs."""
    config = copy.deepcopy(saved)
    check_format(found := config.pop("format", 1), place)
    try:
        if found == 1:
            _from_format_1(config)
    except (LookupError, TypeError, AttributeError) as error:
        raise SmarthomeError(f"{place} is not the complete config of a run: {error!r}") from None
    return config


def _from_format_1(config: dict[str, Any]) -> None:
    """Spell out what format 1 did without being asked."""
    config["presets"] = _presets_by_name(config["env"]["name"])
    if config["task"]["name"] in ("fleet", "nrel_efficacy", "nrel_transfer"):
        config["task"]["quick_step_minutes"] = 60 if config["env"]["name"] == "nrel_home" else None
    if "aggregation" in config["agent"]:
        config["agent"]["ties"] = "first"
        for key in ("turnover", "turnover_steps"):  # of no use, and since deleted
            (config["agent"].get("variety") or {}).pop(key, None)
    if config["agent"]["name"] == "mpc":
        config["agent"]["fallback"] = "milp"
    if str(config["weather"].get("path")).lower().endswith(".epw"):
        config["weather"]["typical_year"] = True
    config["forecast"] = {"name": "published", "day_ahead_hour": None}
    if config["env"].get("kind") != "elastic":
        config["env"]["carry_over"] = False
        config["env"]["outlook"] = False
        config["env"]["tariff"]["curtail"] = False
        _keep_zones_apart(config["env"]["appliances"])


def _keep_zones_apart(appliances: dict[str, Any]) -> None:
    """Each heater and air conditioner had a mass of its own."""
    kinds = ("heater", "heat_pump", "air_conditioner")
    rooms = [name for name, entry in appliances.items() if entry and entry["kind"] in kinds]
    for name in rooms if len(rooms) > 1 else ():
        appliances[name]["zone"] = name


def _presets_by_name(name: str) -> dict[str, Any]:
    """Format 1 saved none: it took those of the built-in home of that name, else family_home's."""
    homes = {file.name: file for file in files("smarthome.conf").joinpath("env").iterdir()}
    file = homes.get(f"{name}.yaml", homes["family_home.yaml"])
    home = yaml.load(file.read_bytes(), Loader=yaml.CSafeLoader)
    if file.name == "family_home.yaml":  # whose series were then those of a plain home
        home |= yaml.safe_load(files("smarthome.conf").joinpath("plain_home.yaml").read_bytes())
    if "cases" in home:
        home["cases"]["null"] = {"appliances": home["appliances"]}
    return {key: home[key] for key in ("agents", "prices", "weather", "cases") if key in home}

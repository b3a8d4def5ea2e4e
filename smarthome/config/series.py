"""Config -> the dated series that it names, on the home's clock."""

from dataclasses import fields, replace
from datetime import UTC, date, timedelta, tzinfo
from typing import TYPE_CHECKING, Any

from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.district import own_series
from smarthome.homes.grid import CARBON
from smarthome.homes.home import Home
from smarthome.scenarios.forecaster import FromFile
from smarthome.signals.sources import ComedPrices, FileSource, SyntheticDays
from smarthome.signals.undated import ConstantWeather, HourlyPrices, NoPrices
from smarthome.signals.zone_names import parse_timezone

if TYPE_CHECKING:
    from smarthome.signals.signal import Signal

UNDATED = (NoPrices, HourlyPrices, ConstantWeather)
QUANTITIES: dict[str, Any] = {
    "price": "price",
    "export_price": "price",
    "outdoor_c": "temperature",
    "sun_kw_per_m2": "sunshine",
    CARBON: "carbon intensity",
}


def dated_sources(config: Config) -> dict[str, Any]:
    sources = {"prices": config.prices, "weather": config.weather}
    if isinstance(config.env, Home):
        sources |= _files_of(config.env)
    unused = {*unasked(config), *(key for key in sources if isinstance(sources[key], UNDATED))}
    return {key: source for key, source in sources.items() if key not in unused}


def _files_of(home: Home) -> dict[str, FileSource]:
    files: dict[str, Any] = {CARBON: home.grid.carbon_file}
    for name, passive in home.passives.items():
        if own := own_files(home, name):
            files |= {f"appliance {own_series(name, n)}": file for n, file in enumerate(own)}
        else:
            files[f"appliance {name}"] = passive.file
    return {key: file for key, file in files.items() if file}


def own_files(home: Home, device: str) -> list[Any]:
    """The device's file in each of a district's listed homes; none if they share one."""
    files = [it[device].file for it in home.district.homes] if home.district else []
    return files if any(file != home.passives[device].file for file in files) else []


def unasked(config: Config) -> list[str]:
    """The groups whose made-up default gives way, since the run has something real beside it."""
    if not isinstance(home := config.env, Home):
        return []
    sources = (config.prices, config.weather, *_files_of(home).values())
    if any(isinstance(source, FileSource | ComedPrices) for source in sources):
        return list(config.defaulted)
    return [group for group in config.defaulted if group == "prices" and home.tariff.has_rates]


def require_real_series(config: Config) -> None:
    home, missing = config.home, unasked(config)
    if "prices" in missing and home.priced and not home.tariff.has_rates:
        raise SmarthomeError(
            f"env={home.name} has real series but no prices: add prices=file or prices=hourly, "
            "give env.tariff its rates, or ask for made-up ones with prices=synthetic"
        )
    if "weather" in missing and (home.needs_weather or home.driven_by_sun):
        raise SmarthomeError(
            f"env={home.name} has real series but no weather: add weather=file weather.path=FILE, "
            "or ask for made-up weather with weather=synthetic"
        )


def read_series(
    config: Config, covering: tuple[date, date] | None = None
) -> tuple[dict[str, "Signal"], str]:
    """Every dated series that the config names, and the home's time zone.

    Synthetic series take the days of the real ones, or are moved to those that need `covering`.
    """
    # These bring in pandas, which a home without dated input starts faster without.
    from smarthome.scenarios.days import DayRange, common_days

    sources = dated_sources(config)
    real = {key: s for key, s in sources.items() if not isinstance(s, SyntheticDays)}
    options = [getattr(source, "timezone", None) for source in real.values()]
    local = [name for name in options if name and parse_timezone(name) is not UTC]
    given_zone = config.plain["env"].get("timezone") or next(iter(local), None)
    series = _load(real, given_zone or "UTC")
    stated = [signal.timezone for signal in series.values() if signal.timezone]
    timezone = given_zone or next(iter(stated), "UTC")
    if timezone != (given_zone or "UTC") and len(stated) < len(series):
        series = _load(real, timezone)  # times without a zone are on the home's clock
    zone: tzinfo = parse_timezone(timezone)

    synthetic = {key: source for key, source in sources.items() if key not in real}
    if covering:
        first, last = covering
        for key, source in synthetic.items():
            if not source.first_day <= last <= source.first_day + timedelta(days=source.days - 1):
                synthetic[key] = replace(source, first_day=first, days=(last - first).days + 1)
    elif any(not signal.typical_year for signal in series.values()):
        first, last = common_days(series, zone, DayRange())
        days = {"first_day": first, "days": (last - first).days + 1}
        synthetic = {key: replace(source, **days) for key, source in synthetic.items()}
    if "weather" in synthetic and isinstance(config.env, Home) and (place := config.env.place):
        synthetic["weather"] = replace(synthetic["weather"], latitude_deg=place.latitude_deg)
    return series | _load(synthetic, timezone), timezone


def _load(sources: dict[str, Any], timezone: str) -> dict[str, "Signal"]:
    from smarthome.signals.load import load_column, load_power, load_prices, load_weather

    series: dict[str, Signal] = {}
    opened: dict[str, Any] = {}
    for key, source in sources.items():
        if key == "prices":
            series |= load_prices(source, timezone)
        elif key == "weather":
            series |= load_weather(source, timezone)
        elif key == CARBON:
            series[key] = load_column(source, QUANTITIES[key], timezone)
        else:
            series[key.removeprefix("appliance ")] = load_power(source, timezone, opened)
    return series


def solar_warnings(config: Config, series: dict[str, "Signal"], timezone: str) -> list[str]:
    """A line for each file of sunshine or solar output whose day is not centred on solar noon."""
    from smarthome.signals.solar_noon import solar_noon_warning

    home = config.env
    if not isinstance(home, Home):
        return []
    places = [signal.place[1] for signal in series.values() if signal.place]
    longitude_deg = home.place.longitude_deg if home.place else next(iter(places), None)
    options = {"sun_kw_per_m2": ("weather", "sun_stamps")} | {
        name: (f"env.appliances.{name}.file", "stamps") for name in home.generators
    }
    return [
        f"Warning, {name}: {warning}"
        for name in options
        if longitude_deg is not None and name in series and not series[name].synthetic
        if (warning := solar_noon_warning(series[name], longitude_deg, timezone, *options[name]))
    ]


def read_forecasts(source: FromFile, names: list[str], timezone: str) -> dict[str, "Signal"]:
    """The user's own forecasts of those of the series `names` that they give a column for."""
    from smarthome.signals.load import load_column

    if not source.columns:
        raise SmarthomeError(
            "forecast=file needs to know its columns, as in 'forecast.columns={outdoor_c:COLUMN}'. "
            f"The series that can be forecast: {', '.join(names) or 'none'}"
        )
    for name in (source.columns | source.units).keys() - names:
        raise SmarthomeError(
            f"forecast=file: {name} is not a series of this run. {suggest(name, names)}"
        )
    options = FileSource(
        **{field.name: getattr(source, field.name) for field in fields(FileSource)}
    )
    return {
        name: load_column(
            replace(options, column=column, unit=source.units.get(name, source.unit)),
            QUANTITIES.get(name, "power"),
            timezone,
        )
        for name, column in source.columns.items()
    }

"""Where a series comes from: the settings that YAML gives, with no heavy imports."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError
from smarthome.schema import NonNegative, Positive, Settings, Whole

MOST_DAYS = 7320  # twenty years
Days = Annotated[int, Ge(1), Le(MOST_DAYS)]


Columns = str | list[str] | None  # several are summed
Rows = dict[str, str | bool | list[str]] | str | None
Marks = Literal["start", "centre", "end"] | None


@dataclass(frozen=True, kw_only=True)
class FileSource(Settings):
    """A series in a file. An option left at None is taken from the file, or asked for."""

    path: str
    column: Columns = None
    unit: str | None = None
    timezone: str | None = None
    stamps: Marks = None
    shift_minutes: Annotated[float, Ge(-1440), Le(1440)] = 0.0
    where: Rows = None
    time_column: str | None = None
    time_format: str | None = None
    day_first: bool | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None
    member: str | None = None
    cumulative: bool | None = None  # of energy only
    typical_year: bool | None = None
    check_range: bool = True

    def __post_init__(self) -> None:
        self.row_filter()

    def row_filter(self) -> dict[str, list[str]]:
        return row_filter(self.where, "where")


def row_filter(where: Rows, option: str) -> dict[str, list[str]]:
    """A mapping from column to the values that are wanted in it."""
    if not isinstance(where, str):
        wanted = {str(column): as_list(value) for column, value in (where or {}).items()}
        if not all(wanted.values()):
            raise SmarthomeError(f"{option} has an empty list of values.")
        return wanted
    column, equals, value = where.partition("=")
    if not (equals and column.strip()):
        raise SmarthomeError(f"{option} must have the form column=value, not '{where}'.")
    return {column.strip(): [value.removeprefix("=").strip().strip("'\"")]}


def as_list(value: object) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    return [str(item) for item in items if item is not None]


@dataclass(frozen=True, kw_only=True)
class WeatherFile(FileSource):
    """Outdoor temperature in a file, with sunshine on level ground beside it if it has any."""

    sun_column: str | Literal[False] | None = None
    sun_unit: str | None = None
    sun_stamps: Marks = None


@dataclass(frozen=True, kw_only=True)
class PowerFile(FileSource):
    """Power in a file. Behind a net meter, the load is imports less exports plus solar output."""

    export_column: Columns = None
    export_where: Rows = None
    solar_column: Columns = None
    solar: "PowerFile | None" = None
    missing_is_zero: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        row_filter(self.export_where, "export_where")
        if self.solar and self.solar_column:
            raise SmarthomeError("give solar or solar_column, not both.")


@dataclass(frozen=True, kw_only=True)
class PriceFile(FileSource):
    """Prices in a file, with day-ahead and export prices beside them if it has any."""

    day_ahead_column: str | None = None
    export_column: str | None = None


@dataclass(frozen=True, kw_only=True)
class SyntheticDays(Settings):
    """Whole days on the home's clock, drawn from a seed."""

    seed: Whole = 0
    first_day: date = date(2019, 6, 1)
    days: Days = 120

    def __post_init__(self) -> None:
        if not 1900 <= self.first_day.year <= 2200:
            raise SmarthomeError(f"first_day must be from 1900 to 2200, not {self.first_day}.")


@dataclass(frozen=True, kw_only=True)
class SyntheticPrices(SyntheticDays):
    """Five-minute real-time prices around hourly day-ahead prices."""

    mean_cents_per_kwh: Positive = 3.3  # of the day-ahead price
    day_spread: Annotated[float, Ge(0), Le(2)] = 0.15  # of the logarithm of a day's level
    real_time_spread: Annotated[float, Ge(0), Le(2)] = 0.36  # of log(real-time / day-ahead)
    spikes_per_day: Annotated[float, Ge(0), Le(24)] = 4.3  # most, but not all, pass 10 cents
    negative_dips_per_day: Annotated[float, Ge(0), Le(24)] = 0.2


@dataclass(frozen=True, kw_only=True)
class SyntheticWeather(SyntheticDays):
    """Outdoor temperature and sunshine. The defaults follow a typical July in Chicago."""

    mean_c: Annotated[float, Ge(-60), Le(50)] = 24.1
    daily_swing_c: NonNegative = 9.0  # from dawn to afternoon, on an average day
    seasonal_swing_c: Annotated[float, Ge(0), Le(80)] = 0.0  # from midwinter to midsummer
    day_spread_c: NonNegative = 3.0  # standard deviation of the daily mean
    latitude_deg: Annotated[float, Ge(-90), Le(90)] = 42.0
    cloudiness: Annotated[float, Ge(0), Le(1)] = 0.25  # mean share of the sun that cloud takes


@dataclass(frozen=True, kw_only=True)
class ComedPrices(Settings):
    """Days to download from ComEd's hourly pricing service, on Chicago's clock."""

    first_day: date
    last_day: date
    day_ahead: bool = True
    address: str = "https://hourlypricing.comed.com"
    timeout_s: Annotated[Positive, Le(600)] = 20.0
    retries: Annotated[int, Ge(0), Le(10)] = 3
    retry_wait_s: Annotated[float, Ge(0), Le(60)] = 1.0  # doubles with each retry
    cache_dir: str | None = None  # None: the user's cache folder

    def __post_init__(self) -> None:
        if not 0 <= (self.last_day - self.first_day).days < MOST_DAYS:
            raise SmarthomeError(
                f"last_day ({self.last_day}) must be on or after first_day ({self.first_day}), "
                f"and less than {MOST_DAYS} days after it."
            )
        if not self.address.startswith(("http://", "https://")):
            raise SmarthomeError(f"address must start with http:// or https://: '{self.address}'.")

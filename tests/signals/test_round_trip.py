"""One series, written in random combinations of the supported forms, comes back or is refused."""

import gzip
import json
import random
import zipfile

import numpy as np
import pandas as pd
import pytest

from smarthome.errors import SmarthomeError
from smarthome.signals.readers import read_power

ZONES = ["UTC", "+10:00", "Europe/Berlin", "America/Chicago", "Asia/Kolkata", "Australia/Sydney"]
FIRST_DAYS = ["2024-01-01", "2024-01-15", "2024-02-28", "2024-03-09", "2024-03-30", "2024-04-06",
              "2024-10-26", "2024-11-02", "2024-12-30"]  # fmt: skip
DAY_FORMS = ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%b-%Y", "%Y%m%d", "%d.%m.%y"]
CLOCK_FORMS = ["%H:%M", "%H:%M:%S", "%I:%M %p"]
UNITS = {"kW": 1, "W": 1000, "kWh": 1, "Wh": 1000, "K Wh": 1}


class Export:
    """A meter's file. `answers` are what its owner would say if asked for an option."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.zone, self.step = self.pick(ZONES), pd.Timedelta(minutes=self.pick([15, 30, 60]))
        self.day_form, self.clock_form = self.pick(DAY_FORMS), self.pick(CLOCK_FORMS)
        first = pd.Timestamp(self.pick(FIRST_DAYS))
        last = first + pd.Timedelta(days=self.pick([1, 2, 3]))
        self.edges = pd.date_range(first, last, freq=self.step, tz=self.zone)
        self.kw = np.random.default_rng(seed).integers(1, 500, len(self.edges) - 1) / 125
        self.unit = self.pick(list(UNITS))
        self.options = {"timezone": self.zone}
        self.answers = {"day_first": self.day_form.startswith("%d"), "unit": self.unit}

    def spelled(self, times):
        return times.strftime(f"{self.day_form} {self.clock_form}")

    def time_columns(self, starts, ends):
        counts = pd.Series(1, starts.date).groupby(level=0).cumsum().to_numpy()
        days, clock = starts.strftime(self.day_form), self.clock_form
        late = np.where(ends.hour + ends.minute == 0, "24:00", ends.strftime("%H:%M"))
        self.answers["stamps"] = self.pick(["start", "end"])
        if f"{ends[0].tz_convert('UTC'):%H:%M}" == "00:00":  # ends look just like starts in UTC
            self.answers["stamps"] = "start"
        marked = starts if self.answers["stamps"] == "start" else ends
        return self.pick(
            [
                {"Time": self.spelled(marked)},
                {"Time": marked.strftime("%Y-%m-%dT%H:%M:%S%z")},
                {"Time": marked.tz_convert("UTC").strftime("%Y-%m-%dT%H:%MZ")},
                {"Timestamp": marked.as_unit("s").asi8},
                {"Date": marked.strftime(self.day_form), "Time": marked.strftime(clock)},
                {"Interval ending": self.spelled(ends)},
                {"From": self.spelled(starts), "To": self.spelled(ends)},
                {"Period": self.spelled(starts) + " - " + self.spelled(ends)},
                {"Date": days, "Time": late},
                {"Date": days, "Time": ends.strftime(clock)},
                {"Date": days, "Period": counts},
                {
                    "From date": days,
                    "From time": starts.strftime(clock),
                    "To date": ends.strftime(self.day_form),
                    "To time": ends.strftime(clock),
                },
            ]
        )

    def table(self):
        is_energy = self.unit.endswith("h")
        values = self.kw * UNITS[self.unit] * (self.step / pd.Timedelta("1h") if is_energy else 1)
        name = self.pick([f"Use ({self.unit})", f"Use [{self.unit}]", "Use"])
        layout = self.pick(["long", "long", "registers", "net", "wide", "total"])
        self.answers["cumulative"] = layout == "total" and is_energy
        if self.answers["cumulative"]:
            totals = self.pick([0, 9000]) * UNITS[self.unit] + np.append(0, values.cumsum())
            return pd.DataFrame({"Time": self.spelled(self.edges), name: totals})
        starts = self.edges[:-1]
        table = pd.DataFrame({**self.time_columns(starts, self.edges[1:]), name: values})
        if layout == "registers":
            self.options["where"] = "Register=In"
            rates = np.where(starts.hour < 7, "Night", "Day")
            flows = [
                table.assign(Register="In " + rates),
                table.assign(Register="Out", **{name: 0}),
            ]
            table = pd.concat(flows).sort_index(kind="stable")
        elif layout == "net":
            self.options |= {"column": "Use", "export_column": "Out", "solar_column": "Sun"}
            sun = values[::-1]
            table[name] = (values - sun).clip(0)
            table[name.replace("Use", "Out")] = (sun - values).clip(0)
            table[name.replace("Use", "Sun")] = sun
        elif layout == "wide":
            days = pd.Series(values, starts.strftime(self.day_form)).groupby(level=0, sort=False)
            table = pd.DataFrame({day: pd.Series(row.to_numpy()) for day, row in days}).T
            table = table.rename(columns=lambda n: f"P{n + 1}").rename_axis("Date").reset_index()
        return table

    def write(self, folder):
        table = self.table().round(6).iloc[:: self.pick([1, 1, -1])]
        separator, decimal = self.pick([",.", ";,", ";.", "\t.", "\t,", "|."])
        self.answers["decimal"] = "point" if decimal == "." else "comma"
        text = table.to_csv(index=False, sep=separator, decimal=decimal, lineterminator="\n")
        title = self.pick(["", "", "Your usage\n\n", f"From{separator}2023-12-01\n", "# 5 kW\n"])
        text = (title + text + self.pick(["", "\n", "End of report\n"])).replace(
            "\n", self.pick(["\n", "\r\n"])
        )
        if self.random.random() < 0.15 and "P1" not in table:
            text = json.dumps({"site": {"id": 7, "values": table.to_dict("records")}})
        content = text.encode(self.pick(["utf-8", "utf-8-sig", "utf-16"]))
        path, packing = folder / "export", self.pick(["", "", "gzip", "zip"])
        path.write_bytes(gzip.compress(content) if packing == "gzip" else content)
        if packing == "zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("usage.csv", content)
        return path


def read_back(export, path):
    """Answers each option that a refusal asks for. None if it asks for nothing new."""
    while True:
        try:
            return read_power(path, **export.options)
        except SmarthomeError as refusal:
            asked = [name for name in export.answers if f"Set {name}" in str(refusal)]
            if not asked:
                return None
            export.options[asked[0]] = export.answers.pop(asked[0])


@pytest.mark.parametrize("seeds", [range(first, first + 50) for first in (0, 50, 100)], ids=str)
def test_a_series_comes_back_or_is_refused_but_never_changes(tmp_path, seeds):
    refused = 0
    for seed in seeds:
        export = Export(seed)
        power = read_back(export, export.write(tmp_path))
        refused += power is None
        if power is not None:
            assert list(power.index) == list(export.edges[:-1]), seed
            np.testing.assert_allclose(power, export.kw, atol=1e-4, err_msg=str(seed))
    assert refused <= len(seeds) / 10

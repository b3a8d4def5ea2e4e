"""The two standards for meter data: Green Button (NAESB ESPI) and Australia's NEM12."""

import re
from xml.etree.ElementTree import Element, ParseError

import pandas as pd
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from smarthome.errors import SmarthomeError
from smarthome.signals.reading.table import Table

ESPI_UNITS = {"72": "Wh", "38": "W"}
ESPI_FLOWS = {"1": "import", "4": "net", "19": "export"}
DAY_MINUTES = 1440


def read_green_button(text: str) -> Table:
    """A row for each reading of electricity. Its type gives the unit and the direction."""
    try:
        feed = fromstring(text)
        rows = [
            (
                int(reading.findtext("{*}timePeriod/{*}start", "")),
                int(reading.findtext("{*}timePeriod/{*}duration", "")),
                float(reading.findtext("{*}value") or "nan") * 10.0**power,
                *labels,
            )
            for entry, kind in _typed_blocks(feed).items()
            if (unit := ESPI_UNITS.get(kind.findtext(".//{*}uom", "").strip()))
            for power in [int(kind.findtext(".//{*}powerOfTenMultiplier") or 0)]
            for flow in [ESPI_FLOWS.get(kind.findtext(".//{*}flowDirection", "1"), "other")]
            for labels in [(unit, flow, "".join(_links(entry, "self")).partition("/Interval")[0])]
            for reading in entry.iterfind(".//{*}IntervalReading")
        ]
    except DefusedXmlException:
        raise SmarthomeError("declares XML entities, which are never expanded.") from None
    except (ParseError, ValueError, OverflowError) as error:
        raise SmarthomeError(f"is not Green Button XML that can be read ({error}).") from None
    if not rows:
        raise SmarthomeError("is XML or HTML, but has no Green Button readings of electricity.")
    names = ["start", "end", "value", "unit", "flow", "meter"]
    frame = pd.DataFrame(rows, range(1, len(rows) + 1), names)
    return Table.of(frame.assign(end=frame["start"] + frame["end"]), [], "reading")


def _typed_blocks(feed: Element) -> dict[Element, Element]:
    """The entry that types each entry of readings: by their links, or else by their order."""
    entries = feed.findall("{*}entry")
    kinds = [entry for entry in entries if entry.find(".//{*}ReadingType") is not None]
    by_link = {link: kind for kind in kinds for link in _links(kind, "self")}
    by_parent = {
        f"{parent}/": by_link[link]
        for entry in entries
        if entry.find(".//{*}MeterReading") is not None
        for link in by_link.keys() & _links(entry, "related")
        for parent in _links(entry, "self") + _links(entry, "related")
    }
    blocks, latest, unused = {}, kinds[:1], []
    for entry in entries:
        if entry in kinds:
            unused.append(entry)
        if entry.find(".//{*}IntervalReading") is not None:
            latest, unused = unused or latest, []
            own = tuple(f"{link}/" for link in _links(entry, "self") + _links(entry, "up"))
            linked = [kind for up, kind in by_parent.items() if any(o.startswith(up) for o in own)]
            if not linked and len(latest) != 1:
                raise ValueError("its readings are linked to no one ReadingType")
            blocks[entry] = (linked or latest)[0]
    return blocks


def _links(entry: Element, relation: str) -> list[str]:
    return [link.get("href", "") for link in entry.iterfind(f"{{*}}link[@rel='{relation}']")]


def read_nem12(text: str) -> Table:
    """Record 200 opens a register, 300 is a day of it, and 400 grades a part of that day."""
    rows: list[list[object]] = []
    labels, count = [], 0
    separator = max(",;\t", key=lambda mark: len(re.findall(f'(?m)^"?300"?{mark}', text)))
    for number, line in enumerate(text.splitlines(), 1):
        fields = [field.strip('" ') for field in line.split(separator)]
        try:
            if fields[0] == "200":
                labels, count = [fields[1], fields[4], fields[7]], DAY_MINUTES // int(fields[8])
            elif fields[0] == "300":
                if not (count and fields[2 + count][:1].isalpha()):
                    raise ValueError
                day = pd.Timestamp(fields[1])
                ends = pd.date_range(day, day + pd.Timedelta(days=1), periods=count + 1)
                values = [None] * count if fields[2 + count][0] == "N" else fields[2 : 2 + count]
                rows += ([number, *labels, *r] for r in zip(ends, ends[1:], values, strict=False))
            elif fields[0] == "400" and fields[3].startswith("N"):  # null data, written as zeros
                for row in rows[-count:][int(fields[1]) - 1 : int(fields[2])]:
                    row[-1] = None
        except (ValueError, IndexError, ZeroDivisionError):
            raise SmarthomeError(f"line {number}: cannot read '{line[:60]}' as NEM12.") from None
    if not rows:
        raise SmarthomeError("is a NEM12 file without readings.")
    frame = pd.DataFrame(rows, columns=["line", "nmi", "register", "unit", "start", "end", "value"])
    frame = frame.astype({"nmi": "category"}).set_index("line")
    return Table.of(frame, [["time zone", "10"]], "line")  # the market's clock, all year

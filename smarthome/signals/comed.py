"""ComEd's five-minute and day-ahead prices, downloaded a day at a time and cached."""

import hashlib
import http.client
import os
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from smarthome.errors import SmarthomeError
from smarthome.signals.reading.files import SeriesFile, naming
from smarthome.signals.reading.units import PRICES
from smarthome.signals.signal import HOUR_S, Signal
from smarthome.signals.sources import ComedPrices, FileSource

ZONE = "America/Chicago"
MOST_REPLY_BYTES = 10**6  # a day's reply has about 13 kB
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
SETTLING_TIME = timedelta(hours=1)  # after a day's end, before its reply is final


@dataclass(frozen=True)
class Feed:
    name: str
    query: str
    step_s: int
    extra_days: int


REAL_TIME = Feed(
    "real-time", "api?type=5minutefeed&datestart={day:%Y%m%d}0000&dateend={next:%Y%m%d}0000", 300, 0
)
# Hours end at their label, so a day's last hour comes with the next day's reply.
DAY_AHEAD = Feed("day-ahead", "rrtp/ServletFeed?type=daynexttoday&date={day:%Y%m%d}", HOUR_S, 1)


def download_prices(source: ComedPrices) -> dict[str, Signal]:
    feeds = {"price": REAL_TIME, **({"day_ahead": DAY_AHEAD} if source.day_ahead else {})}
    return {key: _download(source, feed) for key, feed in feeds.items()}


def _download(source: ComedPrices, feed: Feed) -> Signal:
    days = pd.date_range(source.first_day, source.last_day + timedelta(days=feed.extra_days)).date
    replies = [prices for day in days if (prices := _day_prices(source, feed, day)) is not None]
    start, end = _midnight(source.first_day), _midnight(source.last_day + timedelta(days=1))
    prices = (
        pd.concat(replies).sort_index(kind="stable") if replies else pd.Series(np.nan, index=[end])
    )
    prices = prices[~prices.index.duplicated() & (prices.index >= start) & (prices.index < end)]
    if prices.empty:
        advice = " Set day_ahead=false to do without them." if feed is DAY_AHEAD else ""
        raise SmarthomeError(
            f"ComEd has no {feed.name} prices from {source.first_day} to {source.last_day}.{advice}"
        )
    return Signal(
        values=prices,
        lengths_s=np.full(len(prices), feed.step_s),
        span_s=(round(start.timestamp()), round(end.timestamp())),
        name=f"ComEd {feed.name} prices",
        unit=PRICES.unit,
        sha256=hashlib.sha256(
            prices.index.asi8.tobytes() + prices.to_numpy().tobytes()
        ).hexdigest(),
        timezone=ZONE,
        notes={"address": source.address},
    )


def _midnight(day: date) -> pd.Timestamp:
    return pd.Timestamp(day, tz=ZONE)


def _day_prices(source: ComedPrices, feed: Feed, day: date) -> pd.Series | None:
    """One reply's prices. It is cached only if it can be read and can no longer change."""
    next_day = day + timedelta(days=1)
    url = f"{source.address.rstrip('/')}/{feed.query.format(day=day, next=next_day)}"
    folder = Path(source.cache_dir or user_cache_path("smarthome") / "comed").expanduser()
    cached = folder / f"{feed.name}-{day}-{hashlib.sha256(url.encode()).hexdigest()[:12]}.txt"
    if cached.is_file():
        return _parse(str(cached), cached.read_bytes())
    reply = _fetch(source, url)
    if reply.strip() in (b"", b"[]"):
        return None
    prices = _parse(url, reply)
    if _midnight(next_day) + SETTLING_TIME < pd.Timestamp.now(ZONE):
        _store(cached, reply)
    return prices


def _parse(name: str, reply: bytes) -> pd.Series:
    with naming(name):
        if not reply.lstrip().startswith(b"["):
            raise SmarthomeError(f"is not a list of prices: it begins {reply[:40]!r}.")
        file = SeriesFile.open(FileSource(path=name, check_range=False), ZONE, reply)
        return file.signal(file.main_columns(PRICES), PRICES).values


def _store(path: Path, reply: bytes) -> None:
    """Write under another name first, so that a run beside this one never reads half a file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.part")
        partial.write_bytes(reply)
        partial.replace(path)
    except OSError as error:
        raise SmarthomeError(
            f"Cannot write to {path.parent} ({error.strerror}). Set cache_dir to another folder."
        ) from None


def _fetch(source: ComedPrices, url: str) -> bytes:
    """The reply's body. Faults that may pass are retried, after waits that double."""
    for attempt in range(source.retries + 1):
        if attempt:
            time.sleep(source.retry_wait_s * 2 ** (attempt - 1))
        try:
            return _get(url, source.timeout_s)
        except urllib.error.HTTPError as error:
            fault = f"HTTP {error.code} {error.reason}"
            if error.code not in PASSING_STATUSES:
                break
        except (OSError, http.client.HTTPException, ValueError) as error:
            fault = str(getattr(error, "reason", error))
    raise SmarthomeError(
        f"Cannot download {url} ({fault}; tries: {attempt + 1}). "
        "Check the address and the connection, or raise timeout_s or retries."
    )


def _get(url: str, timeout_s: float) -> bytes:
    """One request. The time-out also ends a reply that keeps trickling in."""
    deadline, body = time.monotonic() + timeout_s, b""
    with urllib.request.urlopen(url, timeout=timeout_s) as reply:
        while chunk := reply.read1(2**16):
            body += chunk
            if time.monotonic() > deadline:
                raise TimeoutError("timed out")
            if len(body) > MOST_REPLY_BYTES:
                raise OSError("the reply is far too long")
        if reply.length:
            raise OSError("the reply was cut short")
    return body

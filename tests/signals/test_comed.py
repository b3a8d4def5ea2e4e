"""The download, against a local imitation of ComEd's service."""

import json
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import pytest

from smarthome.errors import SmarthomeError
from smarthome.signals.load import load_prices
from smarthome.signals.sources import ComedPrices

ZONE = "America/Chicago"


def reply_to(path):
    """Each price is the hour, in UTC, in which its interval starts."""
    query = dict(parse_qsl(urlsplit(path).query))
    if query["type"] == "5minutefeed":
        times = pd.date_range(query["datestart"], query["dateend"], freq="5min", tz=ZONE)
        if times[-1].utcoffset() < times[0].utcoffset():  # as the service does in autumn
            times = times[24:]
        points = [(t.timestamp() * 1000, t.hour) for t in times.tz_convert("UTC")[::-1]]
        return json.dumps([{"millisUTC": f"{ms:.0f}", "price": str(p)} for ms, p in points])
    day = pd.Timestamp(query["date"])
    ends = pd.date_range(day, day + pd.Timedelta("23h"), freq="h", tz=ZONE)
    entries = [
        f"[Date.UTC({t.year},{t.month - 1},{t.day},{t.hour},0,0), {start.hour}]"
        for t in ends[~ends.hour.duplicated()]
        for start in [t.tz_convert("UTC") - pd.Timedelta("1h")]
    ]
    return f"[{', '.join(entries)}]"


class Service(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "silence":
            self.server.closing.wait()
        elif isinstance(fault, int):
            self.send_error(fault)
        else:
            body = (reply_to(self.path) if fault in (None, "cut") else fault).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:100] if fault == "cut" else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.requests, server.faults, server.closing = [], [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def download(server, tmp_path):
    def download(first="2019-07-01", last=None, **options):
        source = ComedPrices(
            first_day=date.fromisoformat(first),
            last_day=date.fromisoformat(last or first),
            address=f"http://127.0.0.1:{server.server_port}",
            cache_dir=str(tmp_path),
            retry_wait_s=0,
            **options,
        )
        return load_prices(source, "UTC")

    return download


@pytest.mark.parametrize(
    ("first", "last", "hours"),
    [("2019-07-01", "2019-07-02", 48), ("2019-03-10", None, 23)],
)
def test_whole_days_arrive_at_the_right_times(download, first, last, hours):
    price, day_ahead = download(first, last).values()
    assert (len(price.values), len(day_ahead.values)) == (12 * hours, hours)
    for signal in (price, day_ahead):
        assert signal.start == pd.Timestamp(first, tz=ZONE)
        assert signal.end - signal.start == pd.Timedelta(hours=hours)
        np.testing.assert_array_equal(signal.values, signal.values.index.hour)


def test_the_hours_that_the_autumn_change_loses_are_reported_as_gaps(download):
    price, day_ahead = download("2019-11-03").values()
    assert (len(price.values), len(day_ahead.values)) == (12 * 23, 24)
    assert price.start == pd.Timestamp("2019-11-03 01:00-06:00")
    assert price.details()["gaps"] == "1 (1 over an hour, the longest 120 min)"
    assert day_ahead.details()["gaps"] == "1 (0 over an hour, the longest 60 min)"
    for signal in (price, day_ahead):
        np.testing.assert_array_equal(signal.values, signal.values.index.hour)


def test_only_new_days_are_downloaded(download, server):
    first = download(day_ahead=False)["price"]
    assert download(day_ahead=False)["price"].sha256 == first.sha256
    download(last="2019-07-02", day_ahead=False)
    assert server.requests == [
        "/api?type=5minutefeed&datestart=201907010000&dateend=201907020000",
        "/api?type=5minutefeed&datestart=201907020000&dateend=201907030000",
    ]


def test_a_day_that_is_not_over_is_not_cached(download, tmp_path):
    download(f"{pd.Timestamp.now(ZONE):%F}", day_ahead=False)
    assert not list(tmp_path.iterdir())


def test_passing_faults_are_retried(download, server):
    server.faults += [503, "cut", 429]
    assert len(download(day_ahead=False)["price"].values) == 288
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([503, 503], "HTTP 503.*tries: 2"),
        ([404], "HTTP 404.*tries: 1"),
        (["<html>Down for repairs</html>"], "not a list of prices"),
        (["[]"], "no real-time prices"),
    ],
)
def test_lasting_faults_are_reported_and_not_cached(download, server, tmp_path, faults, message):
    server.faults += faults
    with pytest.raises(SmarthomeError, match=message):
        download(retries=1)
    assert len(server.requests) == len(faults)
    assert not list(tmp_path.iterdir())


def test_a_silent_server_times_out(download, server):
    server.faults += ["silence"]
    with pytest.raises(SmarthomeError, match="timed out"):
        download(retries=0, timeout_s=0.05)


def test_days_in_the_wrong_order_are_refused(download):
    with pytest.raises(SmarthomeError, match=r"last_day .* must be on or after"):
        download("2019-07-02", "2019-07-01")

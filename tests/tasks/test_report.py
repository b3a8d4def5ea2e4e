import base64
import csv
import shutil
from html.parser import HTMLParser

import pytest
import yaml

import smarthome
from smarthome import SmarthomeError
from smarthome.reporting.claims import Claim, report_claims
from smarthome.reporting.page import render_page
from smarthome.storage.folder import RunFolder
from smarthome.storage.stamp import write_stamp
from smarthome.training.loop import Training
from tests.runner.job_helpers import QUICK

HOSTILE = "=1+<img src=x onerror=alert(1)>{{ 7 }}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)

    @property
    def images(self):
        """Fails on any link that leaves the page."""
        assert not self.tags & {"script", "link", "iframe"}
        assert all(link.startswith("data:image/png;base64,") for link in self.links)
        return {base64.b64decode(link.partition(",")[2]) for link in self.links}


@pytest.fixture(autouse=True)
def in_one_process(monkeypatch):
    monkeypatch.setenv("SMARTHOME_WORKERS", "1")


def report(source, *overrides):
    smarthome.run(["task=report", f"source={source}", *overrides], verbose=False)
    return Page((source / "report.html").read_text("utf-8"))


def plots(folder):
    return {file.read_bytes() for file in folder.glob("plots/*.png")}


def test_a_run_is_redrawn_without_its_training_or_data(tiny_run, tmp_path, price_file, monkeypatch):
    run = tiny_run(*QUICK, *price_file())
    moved = shutil.move(run.path, tmp_path / "moved")
    (tmp_path / "prices.csv").unlink()
    monkeypatch.delattr(Training, "run")
    page = report(moved, f"hydra.run.dir={tmp_path / 'copy'}")
    assert (moved / "plots/training.png").read_bytes() in page.images == plots(moved)
    assert {"madrl on heater", "Held-out days", "Return"} <= set(page.texts)
    assert (tmp_path / "copy/report.html").read_bytes() == (moved / "report.html").read_bytes()


def test_names_stay_text_in_a_comparisons_page_and_tables(tiny_run, tmp_path):
    named = shutil.move(tiny_run(*QUICK, "agent=random").path, tmp_path / HOSTILE)
    results = tiny_run("task=compare", f"task.runs=['{named}']")
    page = report(results.path)
    assert HOSTILE in page.texts and len(page.images) == 3
    for name in ("comparison.csv", "summary.csv", "episodes.csv"):
        with (results.path / name).open(encoding="utf-8") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert f"'{HOSTILE}" in cells and HOSTILE not in cells


def test_a_sweep_with_a_failed_job_is_reported(tiny_run, tmp_path, price_file):
    paths = f"{price_file()[1]},'{tmp_path / HOSTILE}'"
    with pytest.raises(SmarthomeError, match="1 of 2 jobs failed"):
        tiny_run("-m", *QUICK, "agent=rule", "prices=file", paths)
    shutil.rmtree(tmp_path / "run_0/plots")
    page = report(tmp_path / "run_0")
    assert {str(tmp_path / HOSTILE), "0 of 1"} <= set(page.texts) and len(page.images) == 1
    with pytest.raises(SmarthomeError, match="is not finished"):
        report(tmp_path / "run_0/1")


def test_a_studys_page_shows_its_claims_and_follows_no_link(tmp_path):
    folder = RunFolder(tmp_path / "study")
    write_stamp(folder, "run")
    report_claims([Claim.exact("a < b", "3", "b − a", 2.5, above=0)], folder)
    (tmp_path / "private").write_text("secret")
    (folder.path / "config.yaml").symlink_to(tmp_path / "private")
    page = Page(render_page(folder, {"task": "a_study", "synthetic": ["prices"]}))
    assert {"a_study (synthetic prices)", "a < b", "2.5", "holds"} <= set(page.texts)
    assert "secret" not in page.texts


def test_a_saved_config_is_never_evaluated(tiny_run, monkeypatch):
    monkeypatch.setenv("PRIVATE", "secret")
    path = tiny_run("-m", *QUICK, "agent=rule").path
    config = yaml.safe_load((path / "0/config.yaml").read_text())
    config["env"]["name"] = "${oc.env:PRIVATE}"
    (path / "0/config.yaml").write_text(yaml.safe_dump(config))
    again = tiny_run(f"rerun={path}").path / "0"
    assert "${oc.env:PRIVATE}" in (again / "metrics.json").read_text()
    (again / "config.yaml").write_text("seed: !!python/object/apply:os.getpid []")
    with pytest.raises(SmarthomeError, match="damaged"):
        report(again)


def test_tensorboard_gets_each_seeds_training_curve(tiny_run):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run = tiny_run(*QUICK, "seeds=2", "train.tensorboard=true")
    logged = events.EventAccumulator(str(run.path / "tensorboard")).Reload()
    for seed, curve in run.table("training").groupby("seed"):
        points = logged.Scalars(f"return/seed_{seed}")
        assert [point.step for point in points] == [1, 2, 3]
        assert [point.value for point in points] == pytest.approx(list(curve["return"]))

import pytest


@pytest.fixture(autouse=True)
def in_one_process(monkeypatch, tmp_path):
    monkeypatch.setenv("SMARTHOME_WORKERS", "1")
    monkeypatch.chdir(tmp_path)

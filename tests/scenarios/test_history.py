import numpy as np

from smarthome.scenarios.history import History


def test_a_repeating_day_is_learned():
    load = np.tile(1 + np.arange(24) / 10, 30)
    clock = np.datetime64("2021-06-01T00:00") + np.arange(len(load) + 48) * np.timedelta64(60, "m")
    history = History({"load": load}, {"load": "load"}, clock, 60, 48)
    assert np.allclose(history.mean(np.array([600]), 48)["load"][:, 0], load[600:648], atol=0.05)
    assert np.allclose(history.scenarios(600, 48, 5)["load"].T, load[600:648], atol=0.05)

from smarthome.reporting.figures import figure
from smarthome.storage.folder import RunFolder


def test_a_log_axis_has_plain_numbers_and_a_name_stays_text(tmp_path):
    with figure(RunFolder(tmp_path), "plot") as drawing:
        axes = drawing.subplots()
        axes.plot([1, 1000])
        axes.set(yscale="log", title=r"$\not maths$")
    assert {"1", "10", "100", "1,000"} <= {tick.get_text() for tick in axes.get_yticklabels()}
    assert not axes.title.get_parse_math()

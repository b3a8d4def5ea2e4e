import pandas as pd
import pytest

import smarthome
from smarthome.reporting.paper import to_latex


def test_a_users_text_stays_text_in_latex():
    text = pd.DataFrame({"Agent (%)": [r"[a]_b & \input{x}", "rule-1"], "Return": ["-1.5", "–"]})
    assert to_latex(text, 1).splitlines() == [
        *(r"\begin{tabular}{lr}", r"\toprule", r"Agent (\%) & Return \\", r"\midrule"),
        r"{}[a]\_b \& \textbackslash{}input\{x\} & $-$1.5 \\",
        *(r"rule-1 & -- \\", r"\bottomrule", r"\end{tabular}"),
    ]


def test_a_report_gives_a_run_numbers_latex_and_pdf(tiny_run, tmp_path):
    run, copy = tiny_run("agent=madrl", "env=heater"), tmp_path / "copy"
    smarthome.run(["task=report", f"source={run.path}", f"hydra.run.dir={copy}"], verbose=False)
    table = pd.read_csv(copy / "paper/results.csv", index_col="arm")
    assert table["return"]["rule"] == pytest.approx(run["rule"]["return_mean"])
    assert table["training_steps"]["madrl"] == 3 * 24
    assert "madrl & 1 & 72 & $-$" in (copy / "paper/results.tex").read_text()
    drawn = {file.stem for file in run.path.glob("plots/*.png")}
    assert "training" in drawn and drawn == {file.stem for file in copy.glob("plots/*.pdf")}

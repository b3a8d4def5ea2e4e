"""`paper/`: a result's tables as numbers in CSV, and as LaTeX that needs only `booktabs`."""

import re
from typing import Any

import pandas as pd

from smarthome.reporting.claims import CLAIMS
from smarthome.reporting.comparison import measure_label
from smarthome.reporting.labels import number
from smarthome.reporting.pairs import PAIRS
from smarthome.storage.folder import RunFolder

PAPER = "paper"
# The measures that fit on a page. The CSV has them all.
IN_LATEX = (
    *("seeds", "training_steps", "return", "return_iqm", "gain_over_rule", "regret_pct"),
    *("cost_cents", "gain", "probability_of_improvement", "saved_cents"),
)
HEADINGS = {"arm": "Agent", "return_iqm": "IQM", "probability_of_improvement": "P(improvement)"}
ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{"−": "$-$", "–": "--", "°": r"\textdegree{}", "µ": r"\textmu{}", "×": r"$\times$"},
}


def write_paper_tables(folder: RunFolder, metrics: dict[str, Any]) -> None:
    def write(name: str, text: pd.DataFrame, labels: int) -> None:
        folder.write_bytes(f"{PAPER}/{name}.tex", to_latex(text, labels).encode())

    for name, table in _numeric_tables(folder, metrics).items():
        folder.write_table(f"{PAPER}/{name}.csv", table)
        labels = [key for key in ("arm", "against", *metrics.get("grouped_by", ())) if key in table]
        labels = list(dict.fromkeys(labels))
        write(name, _as_text(table, labels), len(labels))
    if folder.has("summary.csv"):
        write("summary", folder.read_table("summary.csv", as_text=True).fillna(""), 1)
    if folder.has(CLAIMS):
        claims = folder.read_table(CLAIMS)
        ours = claims[["ours", "ci95_low", "ci95_high"]].itertuples(index=False)
        text = claims.filter(["claim", "published", "about", "verdict"])
        text = text.assign(ours=[_estimate(*row) for row in ours]).rename(columns=str.capitalize)
        write("claims", text, len(text.columns) - 1)


def _numeric_tables(folder: RunFolder, metrics: dict[str, Any]) -> dict[str, pd.DataFrame]:
    if "comparison" in metrics:
        tables = {"results": pd.DataFrame(metrics["comparison"])}
        return tables | ({"pairs": folder.read_table(PAIRS)} if folder.has(PAIRS) else {})
    if "groups" in metrics:
        groups = pd.DataFrame(metrics["groups"]).drop(columns="return_by_seed")
        return {"results": groups.rename(columns={"return_mean": "return"})}
    if metrics.get("task") in ("train", "evaluate"):
        scores = {metrics["agent"]: metrics["eval"]}
        scores |= {"rule": metrics["rule"]} if "rule" in metrics and "rule" not in scores else {}
        table = pd.DataFrame(_row(name, own) for name, own in scores.items())
        if steps := metrics.get("train", {}).get("env_steps"):
            table.insert(1, "training_steps", pd.Series([steps // table["seeds"][0]]))
        return {"results": table}
    return {}


def _row(name: str, scores: dict[str, Any]) -> dict[str, Any]:
    low, high = scores["return_ci95"]
    numbers = {key: it for key, it in scores.items() if isinstance(it, int | float)}
    mean = numbers.pop("return_mean")
    return {"arm": name, "return": mean, "return_low": low, "return_high": high} | numbers


def _as_text(table: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    text = table[labels].astype(str).rename(columns=HEADINGS | {"against": "Against"})
    for name in (name for name in IN_LATEX if name in table):
        values = table.reindex(columns=[name, f"{name}_low", f"{name}_high"]).astype(float)
        cells = [_estimate(*row) for row in values.itertuples(index=False)]
        if name in ("seeds", "training_steps"):
            cells = [f"{count:,.0f}" if count > 0 else number(None) for count in values[name]]
        text[HEADINGS.get(name) or measure_label(name)] = cells
    return text


def _estimate(mean: float, low: float, high: float) -> str:
    return number(mean) + ("" if pd.isna(low) else f" [{number(low)}, {number(high)}]")


def to_latex(text: pd.DataFrame, labels: int) -> str:
    """The first `labels` columns are set to the left, and the rest to the right."""
    head, *rows = (
        " & ".join(map(_escaped, row)) + r" \\"
        for row in (text.columns, *text.itertuples(index=False))
    )
    columns = "l" * labels + "r" * (len(text.columns) - labels)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _escaped(cell: object) -> str:
    words = re.sub(r"(?<![\w.])-(?=\d)", "−", " ".join(str(cell).split()))
    guard = "{}" * words.startswith(("[", "*"))  # which the row before's `\\` would take as its own
    return guard + "".join(ESCAPES.get(character, character) for character in words)

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smarthome.reporting.claims import Claim, report_claims
from smarthome.storage.folder import RunFolder

WORDS = ("It is so", "yes", "a measure")
SAMPLES = [1, 2, 3, 4, 5]  # 3 ± 2.776·√(2.5 / 5), from a table of Student's t


def test_the_interval_is_students():
    claim = Claim.over_seeds(*WORDS, SAMPLES, above=0)
    assert (claim.ours, claim.over) == (3, "5 seeds")
    assert claim.interval == pytest.approx((1.037, 4.963), abs=1e-3)


@pytest.mark.parametrize(
    ("bounds", "verdict"),
    [
        ({"above": 1}, "holds"),
        ({"above": 1.1}, "inconclusive"),
        ({"above": 4.9}, "inconclusive"),
        ({"above": 5}, "fails"),
        ({"below": 5}, "holds"),
        ({"below": 4.9}, "inconclusive"),
        ({"below": 1}, "fails"),
        ({"above": 1, "below": 5}, "holds"),
        ({"above": 2, "below": 4}, "inconclusive"),
        ({"above": 5, "below": 6}, "fails"),
    ],
)
def test_the_verdict_follows_the_interval_and_not_the_mean(bounds, verdict):
    assert Claim.over_seeds(*WORDS, SAMPLES, **bounds).verdict == verdict


@pytest.mark.parametrize("samples", [[], [5], [5, math.nan, 5]])
def test_too_few_or_missing_samples_decide_nothing(samples):
    assert Claim.over_seeds(*WORDS, samples, above=0).verdict == "inconclusive"


def test_a_tie_is_not_more():
    assert Claim.over_seeds(*WORDS, [0, 0, 0], above=0).verdict == "fails"
    assert Claim.exact(*WORDS, 0.1, above=0).verdict == "holds"


@given(st.lists(st.floats(-9, 9), min_size=2, max_size=10), st.floats(-9, 9))
def test_a_claim_and_its_opposite_never_both_hold(samples, bound):
    more = Claim.over_seeds(*WORDS, samples, above=bound)
    less = Claim.over_seeds(*WORDS, samples, below=bound)
    assert more.verdict != "holds" or less.verdict == "fails"


def test_claims_reach_the_table_the_log_and_the_metrics(tmp_path):
    folder = RunFolder(tmp_path)
    claims = [Claim.exact(*WORDS, 2, below=1), Claim.over_seeds(*WORDS, [7], above=1, below=9)]
    records = json.loads(json.dumps(report_claims(claims, folder), allow_nan=False))
    assert [(r["ours"], r["ci95_low"]) for r in records] == [(2, 2), (7, None)]
    table = folder.read_table("claims.csv")
    assert table["test"].tolist() == ["a measure: below 1", "a measure: between 1 and 9"]
    assert table["verdict"].tolist() == ["fails", "inconclusive"]
    assert "holds: 0, fails: 1, inconclusive: 1" in (tmp_path / "run.log").read_text()

import pandas as pd
import pytest

from smarthome.config.compose import configure
from smarthome.reporting.transfer_gains import gains, stacked
from smarthome.studies.nrel import transfer
from smarthome.studies.nrel.fidelity import is_the_papers

PAPER = ("experiment=nrel_transfer", "agent=ppo_paper", "train.episodes=73500")


@pytest.mark.parametrize(
    "change",
    [
        None,
        "agent=ppo",
        "train.episodes=7350",
        "agent.learning_rate=0.001",
        "env.observation=rich",
        "env.clock.step_minutes=60",
    ],
)
def test_only_the_papers_own_experiment_judges_the_paper(change):
    config = configure([*PAPER, *filter(None, [change])])
    assert is_the_papers(config.task.job(config)) == (change is None)


def test_each_case_is_judged_against_scratchs_own_time():
    def probes(*returns):
        rows = [(s, 100 * n, value) for s in range(3) for n, value in enumerate(returns)]
        return pd.DataFrame(rows, columns=["seed", "episode", "return"])

    scratch = probes(-9, -1, -1)  # it is at its final return halfway
    helped = dict.fromkeys(transfer.CASES, probes(0, 0, 0))
    helped |= {"case 11": scratch, "case 32": probes(-9, -3, 1)}
    trials = stacked({case: gains(scratch, own) for case, own in helped.items()}, "case")
    found = {claim.text: claim for claim in transfer._claims(trials, 15, 800)}
    sooner = [found[f"Transfer converges sooner in case {case}"] for case in (11, 12, 32)]
    assert [(it.ours, it.verdict) for it in sooner] == [(0, "fails"), (50, "holds"), (-25, "fails")]
    assert "800 episodes" in sooner[0].test
    assert found["Transfer saves less time in case 32"].ours == 75 - 50 / 5

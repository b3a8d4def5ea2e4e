"""Whether a run is the paper's own experiment, and so can give a verdict on the paper."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from smarthome.config.compose import configure
from smarthome.config.schema import Config

if TYPE_CHECKING:
    from smarthome.reporting.claims import Claim

NOTE = (
    "Only agent=ppo_paper, on the paper's observation and at its full budget, gives a verdict on "
    "the paper. Any other verdict is about our variant."
)


def is_the_papers(job: Config) -> bool:
    paper = configure(["env=nrel_home", "env.observation=paper", "agent=ppo_paper"])
    return (
        job.agent == paper.agent
        and job.training_episodes >= paper.training_episodes
        and (job.home.clock, job.home.observation) == (paper.home.clock, paper.home.observation)
    )


def labelled(claims: Iterable["Claim"], job: Config) -> list["Claim"]:
    """`job` is a run that the claims were measured on."""
    from smarthome.reporting.claims import OURS, PUBLISHED

    about = PUBLISHED if is_the_papers(job) else OURS
    return [replace(claim, about=about) for claim in claims]

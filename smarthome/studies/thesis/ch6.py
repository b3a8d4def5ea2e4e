"""`experiment=thesis_ch6`: three DQN agents on a heater and a car, then under random weights."""

from typing import Any

from smarthome.config.compose import configure
from smarthome.config.schema import Config
from smarthome.runner.parallel import run_jobs
from smarthome.storage.folder import RunFolder
from smarthome.studies import common
from smarthome.studies.thesis.ch6_options import AGENTS, ThesisCh6Options

METRIC_NOTE = (
    "The thesis doubts that weighted return is a fair measure under random weights; "
    "agents.csv and plots/objectives.png give each unweighted objective too."
)


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.reporting.summary import for_terminal
    from smarthome.studies.thesis import ch6_tables as tables
    from smarthome.studies.thesis.ch6_claims import claims, random_policy_claim

    options: ThesisCh6Options = config.task
    job = common.training_job(config, options.quick_size.overrides(options.quick))
    # The longest job goes first, so that two cores finish at about the same time.
    trained = run_jobs({name: common.with_agent(job, name) for name in AGENTS[::-1]}, folder)
    episodes = options.quick_size.eval_episodes if options.quick else options.random_weight_episodes
    at_random = ["weights=random", f"eval.episodes={episodes}", "eval.trajectories=1"]
    jobs = {f"{name}_random": common.evaluation_job(trained[name], at_random) for name in AGENTS}
    jobs["random"] = configure(["agent=random", "transfer=none", "eval.optimum=false"], job.plain)
    reweighted = run_jobs(jobs, folder)

    records = tables.read_records(
        {name: trained[name] for name in AGENTS},
        {name: reweighted[f"{name}_random"] for name in AGENTS},
    )
    common.save_tables(folder, tables.figure_tables(records, options.running_mean_episodes))
    by_seed = tables.by_seed(records)
    folder.write_table("seeds.csv", by_seed.reset_index())
    summary = tables.agent_table(by_seed)
    folder.write_table("agents.csv", summary)
    folder.say(for_terminal(summary, f"Means over {job.seeds} seeds"))
    found = claims(options, by_seed, records.worst)
    found.append(random_policy_claim(options, reweighted["random"].table("episodes")))
    return common.conclude(config, folder, found, [METRIC_NOTE], list(trained.values()))


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.studies.thesis.ch6_plots import draw_chapter

    draw_chapter(config, folder, metrics)

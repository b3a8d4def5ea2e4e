# All that a Hydra launcher or sweeper is given. A job's own config is in its folder.
defaults:
  - _self_
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

ticket: null  # which job
threads: 1
gpus: null  # 1 where a job has device=cuda

hydra:
  output_subdir: null
  sweep: {subdir: .}
  job:
    name: smarthome
    chdir: false
    env_set: {SMARTHOME_WORKERS: "1"}  # a job's own jobs stay on the cores that it was given

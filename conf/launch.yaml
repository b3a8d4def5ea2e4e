# All that a Hydra launcher is given. A job's own config is in its folder.
defaults:
  - _self_
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

ticket: null  # which job
workers: 1
threads: 1

hydra:
  output_subdir: null
  sweep: {subdir: .}
  job:
    name: smarthome
    chdir: false
    env_set: {SMARTHOME_WORKERS: "1"}  # a job's own jobs stay on the cores that it was given

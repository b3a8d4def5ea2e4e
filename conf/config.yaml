defaults:
  - _self_
  - transfer: none
  - weights: constant
  - prices: null
  - weather: null
  - forecast: history
  - agent: madrl
  # A task or a home comes after the groups whose default it picks.
  - task: train
  - env: heater_ev
  # What the home's file says about the options that were chosen.
  - optional home_settings: chosen
  - experiment: null
  - override hydra/launcher: joblib

hydra:
  # Empty: a new folder in outputs/.
  run: {dir: ""}
  sweep: {dir: ""}

seed: 0
seeds: 1  # trained side by side: seed, seed + 1, ...
device: cpu
threads: 1  # results are the same from run to run only for the same number
plots: true

train:
  episodes: null  # for each seed; null takes agent.default_episodes
  first_day: null
  last_day: null
  checkpoint_seconds: 20
  tensorboard: false
  probes: 0  # times to score the policy during training, for probes.csv; never fed back

eval:
  episodes: null  # null: every held-out day; about 300 where separate episodes hold chance
  seed: 20210
  first_day: null
  last_day: null
  held_out_share: 0.25
  optimum: true
  trajectories: 7  # episodes of each seed that are saved step by step

source: null

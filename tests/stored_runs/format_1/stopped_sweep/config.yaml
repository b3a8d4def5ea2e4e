overrides:
- eval.episodes=3
- eval.optimum=false
- plots=false
- eval.trajectories=1
- env=heater
- agent=rule,madrl
- train.episodes=3
launcher: []
rerun: null

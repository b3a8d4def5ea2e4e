overrides:
- eval.episodes=3
- eval.optimum=false
- plots=false
- eval.trajectories=1
- env=heater
- agent=rule,madrl
- seed=0,1
- train.episodes=2
launcher: []
rerun: null

# The study behind experiment=preferences.
name: preferences
quick: false
quick_size: {seeds: 1, train_episodes: 2, eval_episodes: 4}
random_weights: 100
rival_seeds: 3  # at most
most_regret_pct: [3, 8, 3]  # the median, the 90th percentile, and under the run's schedule

# Each is a list of overrides, or null to leave it out.
rivals:
  madrl: [agent=madrl]
  agnostic: [agent=madrl, agent.bootstrap=agnostic]
  empathic: [agent=madrl, agent.bootstrap=empathic]
  plain_sum: [agent=madrl, agent.aggregation=sum]
  shared_trunk: [agent=madrl, agent.network.shared_trunk=true]
  # An input can only be learned if it varies.
  preferences_input: [agent=madrl, agent.network.preferences_input=true, weights=random]
  independent_dqn: [agent=independent_dqn]
  centralized_dqn: [agent=centralized_dqn]
  mpc: [agent=mpc]

# Draw homes from ranges; compare scratch, one benchmark home, a daisy chain and one policy for all.
name: fleet
quick: false
homes: 10  # trained one by one in each way; 0 leaves that out
homes_seed: 0
default_trials: 1  # seeds in each home, when seeds is left at 1
default_probes: 5  # points on a learning curve, when train.probes is left at 0
harm_pct: 1  # a transfer that ends this far below scratch did real harm

one_policy:
  homes: 100  # unseen, in which it is scored; 0 leaves it out
  path: null  # a run that holds such a policy already
  rounds: 100  # lessons by the planner, each in a newly drawn home
  days: 8
  updates: 200

# For each env: appliance -> parameter -> its two ends. Positive numbers are drawn evenly in their
# logarithm, and lists evenly along the line between the two.
ranges:
  nrel_home:
    interruptible:
      power_kw: [5, 12]
      duration_minutes: [240, 420]
      penalty: [0.4, 15]
    uninterruptible:
      profile_kw: [[1.2, 0.3, 0.3, 2.0, 0.3, 1.5], [2.5, 2.5, 0.5, 0.5, 3.0, 3.0]]
      penalty: [2, 10]
    air_conditioner:
      power_kw: [4, 8]
      band_f: [[70, 73], [75, 78]]
      penalty: [0.4, 2]
      time_constant_hours: [2, 4.5]
    battery:
      charge_kw: [3, 7]
      discharge_kw: [4, 9]
      capacity_kwh: [10, 20]
  heater:
    heater:
      heat_loss_kw_per_c: [0.05, 0.12]
      time_constant_hours: [15, 40]
      setpoint_c: [19, 22]
  heater_ev:
    heater:
      heat_loss_kw_per_c: [0.05, 0.12]
      time_constant_hours: [15, 40]
      setpoint_c: [19, 22]
    ev:
      max_kw: [3, 7]
      capacity_kwh: [18, 40]
  family_home:
    heat_pump:
      heat_loss_kw_per_c: [0.12, 0.25]
      setpoint_c: [19, 22]
    car:
      max_kw: [3.6, 11]
    battery:
      capacity_kwh: [5, 15]

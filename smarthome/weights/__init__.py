"""Weight schedules: how much each reward channel matters at each step."""

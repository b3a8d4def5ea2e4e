# Timers for the cheap hours and a load limiter, set again on the days gone by.
name: timer

# ComEd's prices, downloaded and cached: prices.first_day=DATE prices.last_day=DATE
name: comed
first_day: ???
last_day: ???
day_ahead: true
address: https://hourlypricing.comed.com
timeout_s: 20.0
retries: 3
retry_wait_s: 1.0  # doubles with each retry
cache_dir: null  # null: the user's cache folder

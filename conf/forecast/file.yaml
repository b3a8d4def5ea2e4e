# Your own forecasts: forecast.path=FILE 'forecast.columns={outdoor_c:COLUMN}'
name: file
day_ahead_hour: 13  # local time at which the next day's prices come out
path: ???
columns: {}  # a series (price, outdoor_c, sun_kw_per_m2) or a measured device -> its column
units: {}  # likewise, where the file does not state them
lead_hours: 24  # how long before its time a value is known

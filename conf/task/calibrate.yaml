# Fit a thermal zone to a log of temperatures and heating power (task.path=FILE), and write home.yaml.
name: calibrate
path: ???
indoor_column: ???
outdoor_column: ???
power_columns: ???  # a list: what each heater, heat pump or cooler drew
sun_column: null  # null: found by its name or unit
use_sun: true
kinds: null  # for each power column: heater, heat_pump, cooler, or null to infer it
efficiencies: null  # for each power column: heat over power, or null to fit it
test_hours: null  # held out at the end; null: a quarter of the log
horizon_hours: 24  # of each open-loop prediction that is scored

# Where the file does not say, the units are °C, kW and W/m².
temperature_unit: null
power_unit: null
sun_unit: null
timezone: null  # needed only for times without a zone that cross a clock change
stamps: null  # start or end: which end of its interval of power a time marks
where: null
time_column: null
day_first: null
decimal: null
sheet: null
check_range: true

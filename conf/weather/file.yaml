# Weather from an EPW, CSV or Excel file: weather.path=FILE
name: file
path: ???
column: null
unit: null  # C, F or K
sun_column: null  # sunshine on level ground; false reads none
sun_unit: null  # W/m2, kW/m2, or Wh/m2 or J/m2 an interval
sun_stamps: null  # as stamps, where sunshine differs from temperature
timezone: null  # for times without a zone, such as Europe/Berlin or "-05:00"; null: the file's, else the home's
stamps: null  # start, centre or end: what a time marks in its interval
shift_minutes: 0.0  # added to every time, for a clock that is wrong
where: null  # keeps some rows of a long table: {column: value}
time_column: null
time_format: null  # for dates that are not recognised, such as '%y%m%d %H:%M'
day_first: null  # true if 01/02 is 1 February, false if it is 2 January
decimal: null  # point or comma
sheet: null  # of a workbook
member: null  # of a zip
typical_year: null  # true: the file answers for any year; null: if its months come from different years
check_range: true  # false accepts values that look like a wrong unit

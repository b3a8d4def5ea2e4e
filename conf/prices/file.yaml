# Prices from a CSV or Excel file: prices.path=FILE
name: file
path: ???
column: null
day_ahead_column: null
export_column: null  # what exports earn
unit: null  # such as cents/kWh, EUR/MWh or USD/kWh
timezone: null  # for times without a zone, such as Europe/Berlin or "-05:00"; null: the file's, else the home's
stamps: null  # start or end: which end of its interval a time marks
where: null  # keeps some rows of a long table: {column: value}
time_column: null
day_first: null  # true if 01/02 is 1 February, false if it is 2 January
decimal: null  # point or comma
sheet: null  # of a workbook
check_range: true  # false accepts values that look like a wrong unit

# Weather from an EPW, CSV or Excel file: weather.path=FILE
name: file
path: ???
column: null
unit: null  # C, F or K
timezone: null  # for times without a zone, such as Europe/Berlin or "-05:00"; null: the file's, else the home's
stamps: null  # start or end: which end of its interval a time marks
where: null  # keeps some rows of a long table: {column: value}
time_column: null
day_first: null  # true if 01/02 is 1 February, false if it is 2 January
decimal: null  # point or comma
sheet: null  # of a workbook
check_range: true  # false accepts values that look like a wrong unit

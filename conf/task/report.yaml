# Redraw the figures of a run, sweep or study (source=DIR), and write one HTML page.
name: report

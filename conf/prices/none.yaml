# Energy is counted in kWh; no money is reported.
name: none

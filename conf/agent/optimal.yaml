# Backward induction that knows the model and every price, but no draw of chance.
name: optimal
grid_points: 256  # levels of a temperature or a charge, for an appliance that is planned alone
coupled_grid_points: 96  # the same, where a contract or a car couples the appliances
outdoor_spacing_c: 0.5  # coupled homes in constant weather this near share a plan; 0 for none

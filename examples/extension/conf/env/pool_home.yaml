# A pool pump on real-time prices.
defaults:
  - override /prices@_global_.prices: synthetic

name: pool_home
appliances:
  pump: {kind: pool_pump, power_kw: 1.5}

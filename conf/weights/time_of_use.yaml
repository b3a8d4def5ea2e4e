# As presence_contract, with the energy weight following the price.
defaults:
  - presence_contract
  - _self_

name: time_of_use

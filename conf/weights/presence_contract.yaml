# Follow the car's presence and the contract (thesis chapter 6).
name: presence_contract
objectives: {comfort: 0.7, energy: 0.2, contract: 0.1, peak: 0.2}
appliances: {}
away_comfort: 0.2
metered_contract: 1

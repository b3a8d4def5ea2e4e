range_c: [20, 32]

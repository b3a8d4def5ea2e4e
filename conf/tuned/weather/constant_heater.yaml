range_c: [5, 15]

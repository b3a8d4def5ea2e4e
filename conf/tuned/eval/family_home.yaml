# A mixed-integer plan takes far longer than a simulated day. This is 3 for each synthetic day.
episodes: 63

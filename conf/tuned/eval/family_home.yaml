episodes: null

n_jobs: ${workers}

ray:
  init:
    address: null  # RAY_ADDRESS, or the cluster that runs here, or else a new one
    include_dashboard: false
    object_store_memory: null  # the launcher's own default is refused by a running cluster
    logging_level: warning
  remote:
    num_cpus: ${threads}
    max_retries: 3  # when a worker or its node is lost; the job goes on from its checkpoint

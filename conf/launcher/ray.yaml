ray:
  init:
    address: ${oc.env:RAY_ADDRESS,local}  # local starts Ray here; auto joins the cluster that runs here
    include_dashboard: false
    object_store_memory: null  # the launcher's own default is refused by a running cluster
    logging_level: warning
  remote:
    num_cpus: ${threads}
    num_gpus: ${gpus}
    max_retries: 3  # when a worker or its node is lost; the job goes on from its checkpoint

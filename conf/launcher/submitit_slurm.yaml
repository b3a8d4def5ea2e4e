cpus_per_task: ${threads}
gpus_per_node: ${gpus}
mem_gb: 4
timeout_min: 240
max_num_timeout: 3  # a job that runs out of time is queued again, and goes on from its checkpoint
array_parallelism: 64

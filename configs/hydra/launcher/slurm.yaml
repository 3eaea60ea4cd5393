# Slurm: a job a run, on one GPU. Override any key, as in hydra.launcher.partition=gpu.
defaults:
  - submitit_slurm

name: fewshot
partition: null           # null: the cluster's default
account: null
nodes: 1
gpus_per_node: 1          # null where there are no GPUs
tasks_per_node: 1         # above 1, the ranks share one run: give each a GPU
cpus_per_task: 4
mem_gb: 16
timeout_min: 240          # a longer run saves, and goes back into the queue
signal_delay_s: 120       # the warning comes this long before the time limit
max_num_timeout: 50
array_parallelism: 16     # the most jobs at once

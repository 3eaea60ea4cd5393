# @package _global_
# text_multitask for a CPU, on four tasks
defaults:
  - text_multitask
  - small/encoder
  - small/four_tasks
  - small/finetune

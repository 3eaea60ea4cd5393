# @package _global_
# text_finetune for a CPU, on four tasks
defaults:
  - text_finetune
  - small/encoder
  - small/four_tasks
  - small/finetune

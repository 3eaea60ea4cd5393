# @package _global_
# text_multitask_softmax for a CPU, on four tasks
defaults:
  - text_multitask_softmax
  - small/encoder
  - small/four_tasks
  - small/finetune
  - _self_

method: {inner_lr: 1e-2}

# @package _global_
# text_leopard for a CPU, on four tasks
defaults:
  - text_leopard
  - small/encoder
  - small/four_tasks
  - small/leopard
  - _self_

method: {test_rate_factor: 0.3}

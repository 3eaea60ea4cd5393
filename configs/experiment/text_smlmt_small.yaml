# @package _global_
# text_smlmt for a CPU, on four tasks
defaults:
  - text_smlmt
  - small/encoder
  - small/four_tasks
  - small/leopard
  - _self_

method: {test_rate_factor: 3}

# @package _global_
# text_hybrid for a CPU, on four tasks
defaults:
  - text_hybrid
  - small/encoder
  - small/four_tasks
  - small/leopard

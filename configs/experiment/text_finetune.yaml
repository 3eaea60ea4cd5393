# @package _global_
# Plain fine-tuning of BERT-base on each of LEOPARD's tasks
defaults:
  - override /dataset: leopard
  - override /method: finetune

episode: {way: 2, shot: 4}

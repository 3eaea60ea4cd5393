# @package _global_
# Plain fine-tuning of the whole model under a new softmax. The rate is BERT's usual one, where the paper searched.
# Not yet run.
defaults:
  - /recipe/text/general
  - _self_

method: {init: random, tune_backbone: true, inner_lr: 2e-5, inner_epochs: 50, inner_batch: 32}

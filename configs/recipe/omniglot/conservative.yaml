# @package _global_
# The same pretraining as for prototypes, and fewer episodes, as each trains the network. Not yet run.
defaults:
  - /recipe/omniglot/prototypes
  - _self_

train: {val_episodes: 50}
eval: {episodes: 600}

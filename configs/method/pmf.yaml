# @package _global_
# P>M>F: meta_baseline on a pretrained backbone, which is then tuned on each support set
method:
  _target_: fewshot.methods.finetune.pmf.PMF
  recipes: meta_baseline
  scale: 10
  inner_steps: 50
  inner_lr: 1e-4          # sweep it on validation; the paper tries 0, 1e-4, 1e-3 and 1e-2

# Where no recipe sets one. The usual rate would undo the pretrained weights.
optimizer: {lr: 1e-5}

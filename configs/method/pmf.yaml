# @package _global_
# P>M>F: meta_baseline on a pretrained backbone, which is then tuned on each support set
method:
  _target_: fewshot.methods.finetune.pmf.PMF
  recipes: meta_baseline

# Where no recipe sets one. The usual rate would undo the pretrained weights.
optimizer: {lr: 1e-5}

# @package _global_
# Subspace alignment: turn the source's principal components onto the unlabelled target's (same classes)
# recipes: source_only
defaults: [source_only, _self_]
method:
  _target_: fewshot.methods.transfer.subspace_alignment.SubspaceAlignment
  size: 64                # principal components
  aligned: true           # false is the control

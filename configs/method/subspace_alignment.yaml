# @package _global_
# Subspace alignment: turn the source's principal components onto the unlabelled target's (same classes)
defaults: [source_only, _self_]
method:
  _target_: fewshot.methods.transfer.subspace_alignment.SubspaceAlignment
  recipes: source_only

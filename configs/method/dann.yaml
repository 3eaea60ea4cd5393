# @package _global_
# DANN: source_only, with features that do not tell the source from the unlabelled target (same classes)
defaults: [source_only, _self_]
method:
  _target_: fewshot.methods.transfer.dann.DANN
  recipes: source_only

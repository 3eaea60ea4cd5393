# @package _global_
# LP++: a linear probe, blended with the classes' names
method:
  _target_: fewshot.methods.adaptation.lp_pp.LinearProbePlusPlus
  recipes: conse
class_vectors:
  encoder: ${fewshot.name_reader:}

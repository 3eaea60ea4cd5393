# R2D2: ridge regression on the support set, solved exactly and trained through
_target_: fewshot.methods.optimization.r2d2.R2D2
recipes: matching

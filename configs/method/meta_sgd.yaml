# Meta-SGD: MAML with a learned rate for every weight (fixed way; transductive)
_target_: fewshot.methods.optimization.meta_sgd.MetaSGD

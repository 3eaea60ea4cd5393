# MAML: weights that a few gradient steps adapt to a task (fixed way; transductive)
_target_: fewshot.methods.optimization.maml.MAML

# Meta-Baseline: cosines to the class means, trained on episodes after pretraining
_target_: fewshot.methods.metric.meta_baseline.MetaBaseline
recipes: matching

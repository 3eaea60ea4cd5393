# FEAT: the class means attend to one another
_target_: fewshot.methods.metric.feat.FEAT
recipes: matching

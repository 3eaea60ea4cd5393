# Siamese network: a learned verdict of same or different on each pair
_target_: fewshot.methods.metric.siamese.Siamese
recipes: matching

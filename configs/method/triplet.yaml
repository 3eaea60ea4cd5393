# Triplet loss: an anchor lies closer to its own class than to another, by a margin
_target_: fewshot.methods.metric.triplet.Triplet
recipes: matching

# ProtoNet with a triplet loss beside its own
_target_: fewshot.methods.metric.large_margin.LargeMargin
recipes: protonet
weight: 1                 # of the triplet loss

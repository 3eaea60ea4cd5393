# ProtoNet with a triplet loss beside its own
# recipes: protonet
_target_: fewshot.methods.metric.large_margin.LargeMargin
weight: 1                 # of the triplet loss

# ProtoNet with a triplet loss beside its own
_target_: fewshot.methods.metric.large_margin.LargeMargin
recipes: protonet

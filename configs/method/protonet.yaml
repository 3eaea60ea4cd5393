# Prototypical Networks: the nearest class mean
_target_: fewshot.methods.metric.protonet.ProtoNet

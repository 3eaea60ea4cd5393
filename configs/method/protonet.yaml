# Prototypical Networks: the nearest class mean
_target_: fewshot.methods.metric.protonet.ProtoNet
temperature: 1            # divides the squared distances

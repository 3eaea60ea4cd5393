# Prototypical Networks: the nearest class mean
_target_: fewshot.methods.metric.protonet.ProtoNet
temperature: 1            # divides the squared distances
splits: 1                 # of a training episode into support and queries; the loss is their mean

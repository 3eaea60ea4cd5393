# Prototypical Networks: the nearest class mean
_target_: fewshot.methods.metric.protonet.ProtoNet
temperature: 1            # divides the squared distances
learned_scale: false      # multiply the logits by a trained number
splits: 1                 # of a training episode into support and queries; the loss is their mean

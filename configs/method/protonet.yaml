# Prototypical Networks: the nearest class mean
_target_: fewshot.methods.metric.protonet.ProtoNet
temperature: 1            # divides the squared distances
learned_scale: false      # divide them by the number of features too, and multiply by a trained number
label_smoothing: 0
splits: 1                 # of a training episode into support and queries; the loss is their mean

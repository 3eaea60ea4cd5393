# FRN: rebuild a query's local descriptors from a class's (feature maps)
_target_: fewshot.methods.metric.frn.FRN
recipes: matching
penalty: 1                # where the learned ridge penalty starts
scale: 1                  # where the learned multiplier of the logits starts
divide_maps: null         # by the root of their channels; null: where there are over 64, as the authors do for ResNet-12
auxiliary: 0              # the weight of a loss that keeps the classes' descriptors apart; the paper has 0.03
pretraining: false        # true: train on plain batches, which are rebuilt from a learned map of each base class

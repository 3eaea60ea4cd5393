# FRN: rebuild a query's local descriptors from a class's (feature maps)
_target_: fewshot.methods.metric.frn.FRN
recipes: matching
penalty: 1                # where the learned ridge penalty starts
scale: 1                  # where the learned multiplier of the logits starts

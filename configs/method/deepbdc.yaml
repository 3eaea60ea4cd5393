# DeepBDC: ProtoNet on the distance covariance of the channels (feature maps)
_target_: fewshot.methods.metric.deepbdc.DeepBDC
recipes: matching

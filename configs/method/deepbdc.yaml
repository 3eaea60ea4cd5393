# DeepBDC: ProtoNet on the distance covariance of the channels (feature maps)
_target_: fewshot.methods.metric.deepbdc.DeepBDC
recipes: matching
size: null                # cut the channels to this many first
similarity: distance      # distance, product or cosine
scale: 1                  # multiplies it
pretraining: false        # true: train on plain batches, under a linear classifier of the pooled features
dropout: 0.8              # before that classifier

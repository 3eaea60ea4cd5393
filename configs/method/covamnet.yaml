# CovaMNet: how well a query's local descriptors fit a class's covariance (feature maps)
_target_: fewshot.methods.metric.covamnet.CovaMNet
recipes: dn4
unit_length: descriptors  # or query_channels, as in the authors' code
dropout: 0                # of the positions' scores, while the backbone's batch norm is trained
class_batches: false      # true: in training, batch norm sees the queries and each class apart

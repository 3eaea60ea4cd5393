# CovaMNet: how well a query's local descriptors fit a class's covariance (feature maps)
_target_: fewshot.methods.metric.covamnet.CovaMNet
recipes: dn4

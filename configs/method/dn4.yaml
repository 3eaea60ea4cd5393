# DN4: each local descriptor of a query finds its nearest in a class (feature maps)
_target_: fewshot.methods.metric.dn4.DN4

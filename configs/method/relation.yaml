# Relation Network: a learned module scores each pair of a class's and a query's feature maps
_target_: fewshot.methods.metric.relation.RelationNet
filters: 64               # of the module's two convolutions
hidden: 8                 # the units of its hidden layer

# Relation Network: a learned module scores each pair of a class's and a query's feature maps
_target_: fewshot.methods.metric.relation.RelationNet
filters: 64               # of the module's two convolutions
hidden: 8                 # the units of its hidden layer
transductive: false       # true: the support, the queries and the pairs each use their own batch statistics, at test too
class_map: mean           # of a class's support maps: mean or sum
small_start: false        # true: the module's linear layers start at N(0, 0.01²), with biases of 1

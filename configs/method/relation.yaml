# Relation Network: a learned module scores each pair of a class's and a query's feature maps
_target_: fewshot.methods.metric.relation.RelationNet

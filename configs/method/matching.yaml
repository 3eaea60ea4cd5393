# Matching Networks: attention over the support examples
_target_: fewshot.methods.metric.matching.MatchingNet
recipes: protonet

# FRN: rebuild a query's local descriptors from a class's (feature maps)
_target_: fewshot.methods.metric.frn.FRN
recipes: matching

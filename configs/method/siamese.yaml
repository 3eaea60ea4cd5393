# Siamese network: a learned verdict of same or different on each pair
_target_: fewshot.methods.metric.siamese.Siamese
recipes: matching
nearest: false            # true: compare a query with each example, and not with the class means

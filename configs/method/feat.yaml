# FEAT: the class means attend to one another
_target_: fewshot.methods.metric.feat.FEAT
recipes: matching
temperature: 64
contrast: 1               # the weight of the second loss, within each class
contrast_temperature: 16
dropout: 0.5
size: null                # of the attention; null: that of the features

# FEAT: the class means attend to one another
_target_: fewshot.methods.metric.feat.FEAT
recipes: matching
temperature: 64
contrast: 1               # the weight of the second loss, within each class
contrast_temperature: 16
dropout: 0.5              # of the attention's output
attention_dropout: 0      # of its weights; the paper has 0.1
size: null                # of the attention; null: that of the features
start: zero               # of its output: zero, or random as in the paper

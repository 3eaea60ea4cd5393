# rfs with a weaker penalty: logistic regression, as it suits a large pretrained backbone
# recipes: finetune, except text
defaults: [rfs, _self_]
inverse_penalty: 10

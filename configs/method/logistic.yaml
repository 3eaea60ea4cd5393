# rfs with a weaker penalty: logistic regression, as it suits a large pretrained backbone
defaults: [rfs, _self_]
recipes: {of: finetune, except: [text]}
inverse_penalty: 10

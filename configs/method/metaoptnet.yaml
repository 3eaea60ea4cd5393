# MetaOptNet: a linear SVM on the support set, trained through
_target_: fewshot.methods.optimization.metaoptnet.MetaOptNet
recipes: matching

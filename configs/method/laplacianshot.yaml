# LaplacianShot: a query leans towards the classes of its nearest queries (transductive)
_target_: fewshot.methods.frozen.laplacianshot.LaplacianShot
recipes: {of: finetune, except: [text]}

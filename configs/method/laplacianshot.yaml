# LaplacianShot: a query leans towards the classes of its nearest queries (transductive)
_target_: fewshot.methods.frozen.laplacianshot.LaplacianShot
recipes: {of: finetune, except: [text]}
weight: 0.7               # of the neighbours
neighbours: 2
iterations: 20
rectify: true             # shift the queries, and correct the class means by them

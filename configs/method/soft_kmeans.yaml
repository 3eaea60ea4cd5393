# Soft k-means: refine the class means with unlabelled examples, or with the queries (transductive then)
_target_: fewshot.methods.frozen.soft_kmeans.SoftKMeans
recipes: {of: finetune, except: [text]}

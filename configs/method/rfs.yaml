# RFS: logistic regression on a pretrained backbone, which may be distilled
_target_: fewshot.methods.frozen.rfs.RFS
recipes: {of: finetune, except: [text]}
inverse_penalty: 1        # C
iterations: 30
classifier: linear        # of the pretraining, as for finetune
scale: 10
distillation: 0           # the share of the loss that follows the run named by pretrain= or backbone.init_from
temperature: 4
student: fresh            # its first weights: fresh, or those of the teacher

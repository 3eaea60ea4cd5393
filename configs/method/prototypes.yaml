# Pretrain a plain classifier, then take the nearest class mean by cosine
_target_: fewshot.methods.finetune.prototypes.Prototypes
classifier: linear        # of the pretraining: linear, cosine or cosine_with_length, as for finetune
scale: 10                 # multiplies its cosines
label_smoothing: 0        # in pretraining
mixup: 0                  # likewise: blend pairs of images, by a share from Beta(mixup, mixup)
manifold: false           # blend their maps at a random depth instead, as S2M2 does
rotation: false           # also learn by how many quarter turns an image was turned, as S2M2 does

# DINOv2, a self-supervised vision transformer, frozen (extra 'pretrained')
_target_: fewshot.backbones.dinov2.DINOv2
frozen: ${fewshot.unless_pmf:true}

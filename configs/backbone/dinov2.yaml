# DINOv2, a self-supervised vision transformer, frozen (extra 'pretrained')
_target_: fewshot.backbones.dinov2.DINOv2
size: small               # small, base or large
name: null                # null: facebook/dinov2-<size>; or another repository, or a folder
image_size: 224
registers: null           # null: 4 if the name says with-registers, else 0
frozen: ${fewshot.unless_pmf:true}

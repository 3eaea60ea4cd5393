# A vision transformer of the hub, frozen: ViT, DeiT, DINO or DINOv2 (extra 'pretrained')
_target_: fewshot.backbones.vit.ViT
name: google/vit-base-patch16-224   # a repository of the hub, or a folder
frozen: ${fewshot.unless_pmf:true}

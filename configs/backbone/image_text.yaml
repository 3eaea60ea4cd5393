# The image half of a CLIP or SigLIP model, frozen (extra 'pretrained')
_target_: fewshot.backbones.image_text.ImageText
name: google/siglip-base-patch16-224   # a repository of the hub, or a folder
frozen: ${fewshot.unless_pmf:true}

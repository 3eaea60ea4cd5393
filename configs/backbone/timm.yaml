# A pretrained model of timm, frozen (extra 'pretrained')
_target_: fewshot.backbones.timm_model.Timm
name: resnet18.a1_in1k    # one of timm's names, a repository of the hub, or a folder
image_size: null          # null: the size that it was trained at
pretrained: true          # false: the network alone, to train from scratch
frozen: ${fewshot.unless_pmf:${.pretrained}}

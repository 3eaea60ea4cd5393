# A pretrained model of timm, frozen (extra 'pretrained')
_target_: fewshot.backbones.timm_model.Timm
name: resnet18.a1_in1k    # one of timm's names, a repository of the hub, or a folder
frozen: ${fewshot.unless_pmf:${.pretrained}}

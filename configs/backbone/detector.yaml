# The regions of OWL-ViT, a frozen open-vocabulary detector (extra 'detection')
_target_: fewshot.detection.backbone.OwlViT
name: google/owlvit-base-patch32   # a repository of the hub, or a folder
frozen: true

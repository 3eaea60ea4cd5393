# A pretrained BERT-like encoder, for text (extra 'pretrained')
_target_: fewshot.backbones.transformer.Transformer
name: google-bert/bert-base-cased   # a repository of the hub, or a folder

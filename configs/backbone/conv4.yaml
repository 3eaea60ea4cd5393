# Four convolutions with max-pooling: the usual few-shot network
_target_: fewshot.backbones.conv4.Conv4

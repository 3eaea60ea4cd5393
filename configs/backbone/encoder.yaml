# A Transformer's encoder, trained from scratch, for translation (extra 'translation')
_target_: fewshot.translation.network.Encoder

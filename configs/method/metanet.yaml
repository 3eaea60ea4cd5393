# Meta Networks: fast weights made from gradients, and read by attention (fixed way)
_target_: fewshot.methods.memory.metanet.MetaNet

# SNAIL: causal convolutions and attention over the support set and a query (fixed way)
_target_: fewshot.methods.memory.snail.SNAIL

# Proto-MAML: MAML whose head starts at the prototypes, at any way
_target_: fewshot.methods.optimization.proto_maml.ProtoMAML
recipes: matching

# LEO: generate a classifier from a small code, and take the inner steps on that code
_target_: fewshot.methods.optimization.leo.LEO
recipes: protonet

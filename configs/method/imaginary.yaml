# Imaginary data: make more support features, in whatever way helps the queries
_target_: fewshot.methods.augmentation.imaginary.Imaginary
recipes: protonet

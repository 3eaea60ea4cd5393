# Imaginary data: make more support features, in whatever way helps the queries
_target_: fewshot.methods.augmentation.imaginary.Imaginary
recipes: protonet
samples: 7                # made for each class
noise: 0                  # above 0, a control: this much Gaussian noise in the generator's place
hidden: 256
noise_size: 64

# RepMet's head: several representatives for each class, and a score for the background
_target_: fewshot.methods.metric.repmet.RepMet
recipes: prototypes
hidden: 1024
size: 256                 # of the embedding
representatives: 5        # of each base class
spread: 0.5
margin: 0.5
background: 0.2           # the share of the base classes that a training step hides

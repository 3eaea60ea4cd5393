# RepMet's head: several representatives for each class, and a score for the background
_target_: fewshot.methods.metric.repmet.RepMet
recipes: prototypes

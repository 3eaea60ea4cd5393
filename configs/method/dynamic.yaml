# Dynamic few-shot learning: generate weights for new classes beside those of the base classes
# recipes: prototypes
_target_: fewshot.methods.metric.dynamic.Dynamic
tasks: 8                  # that are made from each training batch

# Dynamic few-shot learning: generate weights for new classes beside those of the base classes
_target_: fewshot.methods.metric.dynamic.Dynamic
recipes: prototypes

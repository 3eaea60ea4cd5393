# Your own images without classes: the source of self_taught, or the target of dann
_target_: fewshot.data.datasets.own.unlabelled.Unlabelled

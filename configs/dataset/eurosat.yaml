# EuroSAT: 27,000 satellite images of 10 kinds of land, at 64 px. All its classes are for testing
_target_: fewshot.data.datasets.domains.EuroSAT

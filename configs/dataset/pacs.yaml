# PACS: 7 classes, as photos, paintings, cartoons or sketches (dataset.domain). All its classes are for testing
_target_: fewshot.data.datasets.domains.PACS

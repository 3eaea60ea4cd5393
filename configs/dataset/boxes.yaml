# Your own images with boxes, in COCO's, VOC's or YOLO's layout: dataset.root=PATH (detection)
_target_: fewshot.detection.datasets.OwnBoxes

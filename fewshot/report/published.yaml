# Accuracy in percent, as the papers report it or as later papers quote it. docs/results.md names the papers.
# A figure stands beside ours only where each key under `when` has that value, or one of those listed.
omniglot:
  when: {dataset.split: [vinyals, trainval], dataset.rotations: true, dataset.image_size: 28, backbone.width: 64}
  methods:
    protonet:
      when: {backbone: conv4}
      figures: {5w1s: 98.8, 5w5s: 99.7, 20w1s: 96.0, 20w5s: 98.9}
    matching:
      when: {backbone: conv4, method.fce: false}
      figures: {5w1s: 98.1, 5w5s: 98.9, 20w1s: 93.8, 20w5s: 98.5}
    siamese:
      when: {backbone: conv4}
      figures: {5w1s: 96.7, 5w5s: 98.4, 20w1s: 88.0, 20w5s: 96.5}
    maml:
      when: {backbone: conv4_strided, method.transductive: true, method.first_order: false}
      figures: {5w1s: 98.7, 5w5s: 99.9}
    reptile:
      when: {backbone: conv4_strided_flat, method.transductive: true}
      figures: {5w1s: 97.7, 5w5s: 99.5}
cifar_fs:
  when: {dataset.image_size: 32}
  methods:
    protonet:
      when: {backbone: conv4, backbone.width: 64}
      figures: {5w1s: 55.5, 5w5s: 72.0}
mini_imagenet:
  when: {dataset.image_size: 84, backbone: [conv4, conv4_32]}
  methods:
    protonet:
      when: {backbone.width: 64}
      figures: {5w1s: 49.4, 5w5s: 68.2}
    matching:
      when: {backbone.width: 64, method.fce: false}
      figures: {5w1s: 43.4, 5w5s: 51.1}
    maml:
      when: {backbone.width: 32, method.transductive: true, method.first_order: false}
      figures: {5w1s: 48.7, 5w5s: 63.1}
    reptile:
      when: {backbone.width: 32, method.transductive: true}
      figures: {5w1s: 50.0, 5w5s: 66.0}
    baseline:
      when: {backbone.width: 64, method.entropy: 0, method.tune_backbone: false}
      figures: {5w1s: 42.1, 5w5s: 62.5}
    baseline_pp:
      when: {backbone.width: 64, method.entropy: 0, method.tune_backbone: false}
      figures: {5w1s: 48.2, 5w5s: 66.4}

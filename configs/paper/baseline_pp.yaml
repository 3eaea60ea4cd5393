# Baseline++: a cosine classifier. Its test is in method/baseline.yaml.
source: Chen et al. 2019, wyharveychen/CloserLookFewShot at e03aca8
one_model: true
settings:
  train: {epochs: 400, batch_size: 16, val_every: 0}
recipes:
  - &conv4
    dataset: mini_imagenet
    backbone: conv4
    departures: ["The crops come from resized images, and theirs from the full-size ones. The test takes no central crop."]
    published: {5w1s: 48.24, 5w5s: 66.43}
    settings:
      augment: &augment {resized_crop: 0.08, jitter: 0.4, flip: true}
  - {<<: *conv4, backbone: resnet12, adapted: true, published: {}}
  - <<: *conv4
    backbone: resnet18
    published: {5w1s: 51.87, 5w5s: 75.68}
    settings: &at_224   # it wants a copy of the full-size images
      dataset: {image_size: 224}
      backbone: {stem: imagenet}
      augment: *augment
  - &on_cub
    <<: *conv4
    dataset: cub
    published: {5w1s: 60.53, 5w5s: 79.34}
    settings: {train: {epochs: 200}, augment: *augment}
  - {<<: *on_cub, backbone: resnet12, adapted: true, published: {}}
  - <<: *on_cub
    backbone: resnet18
    published: {5w1s: 67.02, 5w5s: 83.58}
    settings: {<<: *at_224, train: {epochs: 200}}
  - &on_tiered
    <<: *conv4
    dataset: tiered_imagenet
    adapted: true
    published: {}
    settings: {method: {scale: 10}, train: {epochs: 35}, augment: *augment}   # as many steps as on Mini-ImageNet
  - {<<: *on_tiered, backbone: resnet12}
  - dataset: omniglot
    backbone: conv4
    departures: ["The scale of 10, which they take for more than 200 classes, holds at test too, where theirs is 2."]
    settings: {method: {scale: 10}, train: {epochs: 5}}

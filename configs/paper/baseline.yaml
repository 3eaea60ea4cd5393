# The Baseline: a linear classifier. Its test is in method/baseline.yaml.
source: Chen et al. 2019, wyharveychen/CloserLookFewShot at e03aca8
one_model: true
settings:
  train: {epochs: 400, batch_size: 16, val_every: 0}
recipes:
  - &conv4
    dataset: mini_imagenet
    backbone: conv4
    departures: ["The crops come from resized images, and theirs from the full-size ones. The test takes no central crop."]
    published: {5w1s: 42.11, 5w5s: 62.53}
    settings:
      augment: &augment {resized_crop: 0.08, jitter: 0.4, flip: true}
  - {<<: *conv4, backbone: resnet12, adapted: true, published: {}}
  - <<: *conv4
    backbone: resnet18
    published: {5w1s: 51.75, 5w5s: 74.27}
    settings: &at_224   # it wants a copy of the full-size images
      dataset: {image_size: 224}
      backbone: {stem: imagenet}
      augment: *augment
  - &on_cub
    <<: *conv4
    dataset: cub
    published: {5w1s: 47.12, 5w5s: 64.16}
    settings: {train: {epochs: 200}, augment: *augment}
  - {<<: *on_cub, backbone: resnet12, adapted: true, published: {}}
  - <<: *on_cub
    backbone: resnet18
    published: {5w1s: 65.51, 5w5s: 82.85}
    settings: {<<: *at_224, train: {epochs: 200}}
  - &on_tiered
    <<: *conv4
    dataset: tiered_imagenet
    adapted: true
    published: {}
    settings: {train: {epochs: 35}, augment: *augment}   # as many steps as on Mini-ImageNet
  - {<<: *on_tiered, backbone: resnet12}
  - dataset: omniglot
    backbone: conv4
    settings: {train: {epochs: 5}}

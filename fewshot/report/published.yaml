# Accuracy in percent, as the papers report it or as later papers quote it. docs/results.md names the papers.
# A figure stands beside ours only where each key under `when` has that value, or one of those listed, and
# never where `unlike` says how the paper's model differs from any of ours. `queries` are the paper's, for each class.
omniglot:
  when: {dataset.split: [vinyals, trainval], dataset.rotations: true, dataset.image_size: 28}
  methods:
    protonet:
      when: {backbone: conv4, backbone.width: 64}
      figures: {5w1s: 98.8, 5w5s: 99.7, 20w1s: 96.0, 20w5s: 98.9}
    matching:
      when: {backbone: conv4, backbone.width: 64, method.fce: false, method.scale: 1}
      figures: {5w1s: 98.1, 5w5s: 98.9, 20w1s: 93.8, 20w5s: 98.5}
    siamese:
      when: {backbone: conv4, backbone.width: 64}
      figures: {5w1s: 96.7, 5w5s: 98.4, 20w1s: 88.0, 20w5s: 96.5}
    maml:
      when:
        <<: &plain_maml
          {method.transductive: true, method.first_order: false, method.learned_rates: false, method.step_losses: false}
        backbone: conv4_strided
        backbone.width: 64
      figures: {5w1s: 98.7, 5w5s: 99.9}
      queries: {5w1s: 1, 5w5s: 5}
    reptile:
      when: {backbone: conv4_strided_flat, backbone.width: 64, method.transductive: true}
      figures: {5w1s: 97.7, 5w5s: 99.5}
      queries: {5w1s: 1, 5w5s: 1}
    relation:
      unlike: it is transductive
      when: {backbone: conv4_relation, backbone.width: 64}
      figures: {5w1s: 99.6, 5w5s: 99.8, 20w1s: 97.6, 20w5s: 99.1}
    maml_pp:
      when: {backbone: conv4, backbone.width: 64, method.transductive: true, method.first_order: false}
      figures: {5w1s: 99.5, 5w5s: 99.9}
    meta_sgd:
      when: {backbone: conv4, backbone.width: 64}
      figures: {5w1s: 99.5, 5w5s: 99.9}
    anil:
      when: {backbone: conv4, backbone.width: 64}
      figures: {20w1s: 96.2, 20w5s: 98.0}
    mann:
      unlike: it reads pixels, and is scored along a stream
      when: {backbone: conv4, backbone.width: 64}
      figures: {5w1s: 82.8, 5w5s: 94.9}
    metanet:
      unlike: it has five convolutions, all with fast weights
      when: {backbone: conv4, backbone.width: 64}
      figures: {5w1s: 99.0, 20w1s: 97.0}
    snail:
      sized_for_its_shot: true
      when: {backbone: conv4, backbone.width: 64}
      figures: {5w1s: 99.1, 5w5s: 99.8, 20w1s: 97.6, 20w5s: 99.4}
cifar_fs:
  when: {dataset.image_size: 32}
  methods:
    protonet:
      when: {backbone: conv4, backbone.width: 64}
      figures: {5w1s: 55.5, 5w5s: 72.0}
    relation:
      unlike: it is transductive
      when: {backbone: conv4_relation, backbone.width: 64}
      figures: {5w1s: 55.0, 5w5s: 69.3}
mini_imagenet:
  # A method's own `when` replaces a key of these.
  when: {dataset.image_size: 84, backbone: [conv4, conv4_32]}
  methods:
    protonet:
      when: {backbone.width: 64}
      figures: {5w1s: 49.4, 5w5s: 68.2}
    matching:
      when: {backbone.width: 64, method.fce: false, method.scale: 1}
      figures: {5w1s: 43.4, 5w5s: 51.1}
    maml:
      when: {<<: *plain_maml, backbone.width: 32}
      figures: {5w1s: 48.7, 5w5s: 63.1}
      queries: {5w1s: 1}  # and 5 at 5 shots, a test that is too slow to repeat
    reptile:
      when: {backbone.width: 32, method.transductive: true}
      figures: {5w1s: 50.0, 5w5s: 66.0}
      queries: {5w1s: 1}  # and 1 at 5 shots, likewise
    baseline:
      when: {backbone.width: 64, method.entropy: 0, method.tune_backbone: false}
      figures: {5w1s: 42.1, 5w5s: 62.5}
    baseline_pp:
      when: {backbone.width: 64, method.entropy: 0, method.tune_backbone: false}
      figures: {5w1s: 48.2, 5w5s: 66.4}
    relation:
      unlike: it is transductive
      when: {backbone: conv4_relation, backbone.width: 64}
      figures: {5w1s: 50.4, 5w5s: 65.3}
    dn4:
      when: {backbone: conv4_local, backbone.width: 64, method.neighbours: 3}
      figures: {5w1s: 51.2, 5w5s: 71.0}
    covamnet:
      when: {backbone: conv4_local, backbone.width: 64}
      figures: {5w1s: 51.2, 5w5s: 67.7}
    maml_pp:
      when: {backbone: [conv4, conv4_48], backbone.width: 48, method.transductive: true, method.first_order: false}
      figures: {5w1s: 52.2, 5w5s: 68.3}
    meta_sgd:
      when: {backbone.width: [32, 64]}
      figures: {5w1s: 50.5, 5w5s: 64.0}
    anil:
      when: {backbone.width: 32}
      figures: {5w1s: 46.7, 5w5s: 61.5}
    r2d2:
      when: {backbone.width: 64}
      figures: {5w1s: 49.5, 5w5s: 65.4}
    meta_lstm:
      when: {backbone.width: 32, method.transductive: false}
      figures: {5w1s: 43.4, 5w5s: 60.6}
    metanet:
      unlike: it has five convolutions, all with fast weights
      when: {backbone.width: 64}
      figures: {5w1s: 49.2}
    snail:
      sized_for_its_shot: true
      when: {backbone: resnet12}
      figures: {5w1s: 55.7, 5w5s: 68.9}
    feat:
      unlike: it pools its last map to 64 features
      when: {backbone.width: 64}
      figures: {5w1s: 55.2, 5w5s: 71.6}
    rfs:
      when: {backbone.width: 64, method.distillation: 0}
      figures: {5w1s: 48.0, 5w5s: 65.9}

# Accuracy in percent, as the papers report it or as later papers quote it. docs/results.md names the papers.
omniglot:
  protonet: {5w1s: 98.8, 5w5s: 99.7, 20w1s: 96.0, 20w5s: 98.9}
  matching: {5w1s: 98.1, 5w5s: 98.9, 20w1s: 93.8, 20w5s: 98.5}
  siamese: {5w1s: 96.7, 5w5s: 98.4, 20w1s: 88.0, 20w5s: 96.5}
  maml: {5w1s: 98.7, 5w5s: 99.9}
  reptile: {5w1s: 97.7, 5w5s: 99.5}
cifar_fs:
  protonet: {5w1s: 55.5, 5w5s: 72.0}
mini_imagenet:
  protonet: {5w1s: 49.4, 5w5s: 68.2}
  matching: {5w1s: 43.4, 5w5s: 51.1}
  maml: {5w1s: 48.7, 5w5s: 63.1}
  reptile: {5w1s: 50.0, 5w5s: 66.0}
  baseline: {5w1s: 42.1, 5w5s: 62.5}
  baseline_pp: {5w1s: 48.2, 5w5s: 66.4}

# Every key that is not a particular method's, data set's or backbone's, with the value that it has when no recipe sets it.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

dataset:                    # for every data set
  max_images: null          # use a fixed random sample of this many images of each class

source:                     # source=NAME trains on that data set, and dataset= is then the target
  max_images: null

class_vectors:              # for zero-shot methods; name at most one of the first three
  attributes: null          # a CSV with a row a class, or a folder with the Animals with Attributes files
  words: null               # word vectors as text, in GloVe's or word2vec's format
  encoder: null             # a text model, of the hub or in a folder
  prompt: "{}"              # what the encoder reads, with {} for the name
  names: null               # a CSV with the columns class and name, where classes go by other names
  partial: false            # leave out the classes that have no vector

backbone:                   # for every backbone
  init_from: null           # a run whose backbone and preprocessing to start from
  weights: null             # or a file with a plain state dict of this backbone
  frozen: false             # keep its weights, and its batch norm's statistics, as they are
  trained_blocks: null      # train this many of its last blocks and freeze the rest, whatever `frozen` says

preprocessing:              # of images; null keeps that of the data set, the backbone or the checkpoint
  mean: null                # inputs are (pixel - mean) / std, for pixels from 0 to 1
  std: null
  crop: null                # the share of the side that a central crop keeps
  keep_aspect: null         # resize the shorter side, where otherwise the image is stretched to a square
  filter: null              # lanczos, bicubic, bilinear or nearest

episode:
  way: 5                    # the setting to train for and to select on
  shot: 1
  query: 15                 # queries of each class
  train_way: null           # where training differs; null follows the three above
  train_shot: null
  train_query: null
  sampler: balanced         # of training and validation: balanced, dirichlet, meta_dataset, or your own module.Class
  concentration: 2          # of dirichlet; the lower, the less balanced
  unlabelled: 0             # further examples of each class, without their labels
  distractors: 0            # further classes that give equally many unlabelled examples

train:
  steps: 10000              # optimiser steps
  epochs: null              # in place of steps, for methods that train on ordinary mini-batches
  tasks_per_step: 1         # the meta-batch, for methods that train on episodes
  tasks_per_chunk: null     # tasks computed at once; null suits their size and the device
  batch_size: 64            # for methods that train on ordinary mini-batches
  val_every: 500            # steps between validations; 0 keeps the last step unvalidated
  val_episodes: 500
  compile: false            # compile the step, which takes minutes once; it pays for MAML
  cuda_graph: false         # on a GPU, record the step once and replay it
  held_out: 0               # never train on this many examples of each training class, or on half of the smallest
  frozen_norm_after: null   # after this share of the steps, batch norm uses its running statistics and keeps them
  checkpoint_seconds: 60    # between saves, besides those after each validation and on a signal

optimizer:
  name: adam                # adam, adamw, muon or sgd
  lr: 1e-3
  momentum: 0.9             # beta1, for Adam and Muon
  beta2: 0.999              # for Adam
  nesterov: false           # for sgd
  weight_decay: 0
  decay_vectors: true       # false: no decay on biases and on the weights of norms
  rates: null               # multiples of lr for parts of the method, such as {backbone: 0.1}
  clip_norm: null
  clip_each_part: false     # clip the norm of the backbone's gradient and that of the rest apart
  clip_value: null

schedule:
  name: constant            # constant, step, milestones, inverse, or linear or cosine down to 0
  warmup: 0                 # the share of the steps over which the learning rate first rises
  every: 2000               # step: multiply the learning rate by `factor` after each `every` steps
  milestones: null          # milestones: likewise, after each of these steps
  factor: 0.5               # or a list, with one for each milestone
  length: null              # every and milestones are for a run this long, and scale with it; null: its steps or epochs
  floor: 0                  # the learning rate never falls below this share of optimizer.lr

augment:                    # training only
  crop: 0                   # pad by this many pixels, then crop at random
  flip: false               # mirror half of the images
  jitter: 0                 # brightness, contrast and saturation each change by up to this share
  affine: 0                 # each entry of the 2x3 matrix moves by up to this much
  zoom: 0                   # crop a random square whose side is shorter by up to this share, and enlarge it
  resized_crop: 0           # crop at least this share of the area, in a shape from 3:4 to 4:3, and resize it; papers take 0.08
  sizes: null               # such as [32, 48, 84]: train at each of these sizes in turn, for an equal number of steps

eval:
  ways: null                # null: the data set's usual ones and episode.way, less what cannot be done
  shots: null               # likewise
  query: null               # null follows episode.query
  sampler: null             # null follows episode.sampler
  protocol: null            # a further test: joint, open_set, clustering or, for zero-shot, calibrated_stacking
  episodes: 2000
  export: null              # a file to write the test episodes to, by file name
  episodes_from: null       # such a file, to test on in place of drawn episodes
  split: test
  seed: 0                   # picks the validation and test episodes, whatever `seed` is
  checkpoint: best          # best or last
  per_query: false          # write a row for each query to queries.csv
  tasks_per_chunk: null

pretrain: null              # an experiment or a paper's recipe to train first, or to find again; this run starts from its backbone
first_stage: {}             # keys for that run, as in first_stage.train.epochs=100
weights: null               # for eval: the files of another code base's checkpoint of the whole method
tracker: null               # module.function, which is sent the scalars of a training run
seed: 0                     # initial weights, training episodes, augmentation
device: auto                # auto, cpu, cuda, cuda:N or mps
precision: fp32             # fp32, tf32 or bf16
deterministic: false        # on a GPU, repeat bit for bit; a CPU always does
data_dir: null              # null: $FEWSHOT_DATA, else the user's cache folder
cache_dir: null             # null: $FEWSHOT_CACHE, else the user's cache folder
run_dir: null               # null: outputs/<readable name>-<fingerprint>
restart: false              # set the old run aside and start anew
overwrite: false            # replace result files in the run folder that were edited since they were written

recipe:                     # where the settings came from: it is filled in, and cannot be typed
  budget: null
  kind: null
  source: null

# A run keeps its own folder, so Hydra needs none.
hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    subdir: .

"""The names in a run folder."""

CONFIG = "config.yaml"
DATA = "data.json"
RESULTS = "results.json"
EPISODES = "episodes.csv"
QUERIES = "queries.csv"
CLASSES = "classes.csv"
FEATURES = "features.csv"
MISTAKES = "mistakes.png"
CHECKPOINTS = "checkpoints"
EVENTS = "tensorboard"
LOG = "log.txt"
# In the order of setting aside: at any point, what remains is a valid unfinished run.
CONTENTS = (RESULTS, EPISODES, QUERIES, CLASSES, FEATURES, MISTAKES, CHECKPOINTS, EVENTS, LOG, DATA, CONFIG)

"""Few-shot methods, a folder for each family.

Public here: each class that a built-in config names, and what a method of one's own is built from.
"""

from fewshot.config.catalog import exports

__getattr__, __dir__ = exports(
    __name__,
    "method",
    {
        "base": ("EmbeddingMethod", "Method", "Setup"),
        "functional": ("run_with",),
        "geometry": ("among_present", "class_means", "cosines", "squared_distances"),
        "inner_loop": ("SGD", "Adam", "adapt", "map_tasks", "trainable"),
        "once": ("solved_once",),
    },
)

"""Methods that learn how to fit a classifier to the support set."""

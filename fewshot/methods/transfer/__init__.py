"""From a source to a target: with a few labelled examples of it, with unlabelled ones, or from an unlabelled source."""

"""Methods that know a class by a vector that describes it, and by no example."""

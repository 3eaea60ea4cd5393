"""Methods that store the support set, and learn how to read it."""

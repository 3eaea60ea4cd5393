"""Methods that learn a starting point for gradient descent on the support set."""

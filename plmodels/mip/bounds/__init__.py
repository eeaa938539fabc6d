"""First solutions, and the limits on the coefficients that follow from them."""

"""Running an outside solver to a proof, and deciding whether to trust it."""

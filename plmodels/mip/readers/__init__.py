"""Other programs' answers to exported models."""

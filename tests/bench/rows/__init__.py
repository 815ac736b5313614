"""Each row is a function of a workspace and the large inputs, and yields figures."""

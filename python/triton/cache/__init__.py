"""Files that are found by a key, and the digests that keys are made of."""

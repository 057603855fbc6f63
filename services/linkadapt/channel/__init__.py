"""Radio propagation: arrays, codebooks, path loss and fading."""

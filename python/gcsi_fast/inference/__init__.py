"""From observations to unknowns: optimisers, samplers, and the checks on their answers."""

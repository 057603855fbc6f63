"""The ways to choose an MCS. `base` has the interface, and `registry` finds a policy by kind."""

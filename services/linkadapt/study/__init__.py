"""Experiments: runs, replays, sweeps and antenna tuning."""

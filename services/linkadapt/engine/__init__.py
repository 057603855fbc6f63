"""Agents in memory: they join feedback to decisions and turn themselves into bytes, with no I/O."""

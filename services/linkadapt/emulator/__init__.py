"""The radio emulator as a service: a queue of runs, and a page that watches them."""

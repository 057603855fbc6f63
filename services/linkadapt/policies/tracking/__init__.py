"""`tracking-q`: track each UE's SINR, and price its NACKs. docs/policies.md has the equations."""

from linkadapt.policies.tracking.policy import TrackingQ

__all__ = ["TrackingQ"]

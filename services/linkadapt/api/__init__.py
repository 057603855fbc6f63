"""The controller's wire format: bodies, replies, limits and errors."""

from linkadapt.api.problem import Problem
from linkadapt.api.protocol import Controller
from linkadapt.api.steps import Decide, Decision, Feedback, FeedbackReply, Step, StepReply

__all__ = [
    "Controller",
    "Decide",
    "Decision",
    "Feedback",
    "FeedbackReply",
    "Problem",
    "Step",
    "StepReply",
]

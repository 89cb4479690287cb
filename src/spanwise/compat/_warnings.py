"""Warnings that point at the caller's own line."""

from __future__ import annotations

import sys
import warnings
from types import FrameType

from spanwise.core.messages import Message


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning at the first caller outside `spanwise.compat`."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("spanwise.compat."):
        frame, level = frame.f_back, level + 1
    warnings.warn(str(Message(message)), category, stacklevel=level)

"""Optional dependencies, imported on use."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from spanwise.core.exceptions import MissingExtraError


def require(module: str, extra: str, purpose: str) -> Any:
    """Import `module`, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module.partition('.')[0]}, which could not be imported ({error})",
            f"Install the '{extra}' extra, spanwise[{extra}]: "
            f"in a checkout, pip install '.[{extra}]'.",
        ) from error

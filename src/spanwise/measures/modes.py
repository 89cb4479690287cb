"""For `scorer`, until it imports this from its new place."""

from spanwise.modes.named import plan_with_modes as plan_with_modes

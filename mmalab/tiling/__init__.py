"""From one instruction to a whole product: plans, and the kernels that are made from them."""

from mmalab.tiling.planner import plan
from mmalab.tiling.plans import Plan
from mmalab.tiling.targets import NoTiling

__all__ = ["NoTiling", "Plan", "plan"]

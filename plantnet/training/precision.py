"""fp32 without Lightning's hooks around each backward pass and optimiser step."""

from collections.abc import Callable
from typing import Any

from lightning.pytorch.plugins import Precision
from torch import Tensor


class UnhookedFloat32(Precision):
    """We use none of those hooks, and on stored features they cost more than the arithmetic."""

    def pre_backward(self, tensor: Tensor, module: Any) -> Tensor:
        return tensor

    def post_backward(self, tensor: Tensor, module: Any) -> Tensor:
        return tensor

    def optimizer_step(  # type: ignore[override]  # as in Lightning's own class
        self, optimizer: Any, model: Any, closure: Callable[[], Any], **options: Any
    ) -> Any:
        closure()
        return optimizer.step(**options)

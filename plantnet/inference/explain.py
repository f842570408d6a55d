"""Heat maps of where in a photo a model found its answer."""

import math
from typing import Any

import numpy as np
import torch
from matplotlib import colormaps
from PIL import Image
from torch import Tensor, nn

from plantnet.errors import require_extra
from plantnet.models.classifier import Classifier


def heat_map(network: Classifier, pixels: np.ndarray, class_index: int) -> np.ndarray:
    """The network's own attention map if it has one, or else Grad-CAM for the class."""
    batch = torch.from_numpy(pixels[None]).to(network.head.weight.device)
    with torch.no_grad():
        attention = network.attention_map(batch)
    return (
        _grad_cam(network, batch, class_index) if attention is None else attention[0].cpu().numpy()
    )


def overlay(pixels: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """The map stretched over the photo, from blue for its least to red for its most."""
    height, width = pixels.shape[:2]
    smooth = np.asarray(Image.fromarray(heat).resize((width, height), Image.Resampling.BILINEAR))
    scaled = (smooth - smooth.min()) / max(float(np.ptp(smooth)), 1e-12)
    colours = colormaps["turbo"](scaled, bytes=True)[..., :3]
    return (0.6 * pixels + 0.4 * colours).astype(np.uint8)


def _grad_cam(network: Classifier, batch: Tensor, class_index: int) -> np.ndarray:
    require_extra("explain", "pytorch_grad_cam")
    from pytorch_grad_cam import GradCAM
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

    body: Any = network.body
    model: nn.Module
    as_grid = None
    if hasattr(body, "forward_features"):
        last_map = nn.Identity()
        model = _Tapped(body, last_map, network.head)
    else:
        last_map, model = body.streams, nn.Sequential(body, network.head)
    if getattr(body, "output_fmt", None) == "NHWC":
        as_grid = lambda features: features.permute(0, 3, 1, 2)  # noqa: E731
    elif hasattr(body, "num_prefix_tokens"):
        # After the last block, only the class token reaches the answer.
        last_map = body.blocks[-1].norm1
        as_grid = lambda tokens: _tokens_as_grid(tokens[:, body.num_prefix_tokens :])  # noqa: E731
    with torch.enable_grad(), GradCAM(model, [last_map], reshape_transform=as_grid) as cam:
        inputs = network.normalize(batch).requires_grad_()
        return cam(inputs, [ClassifierOutputTarget(class_index)])[0]


def _tokens_as_grid(tokens: Tensor) -> Tensor:
    side = math.isqrt(tokens.shape[1])
    return tokens.transpose(1, 2).unflatten(2, (side, side))


class _Tapped(nn.Module):
    """Passes a timm model's last feature map through a layer that Grad-CAM can hook."""

    def __init__(self, body: Any, tap: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.body, self.tap, self.head = body, tap, head

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.body.forward_head(self.tap(self.body.forward_features(x))))

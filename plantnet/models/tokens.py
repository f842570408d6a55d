"""A vision transformer's embedding as two parts: what a photo shows, and its textures."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn


class ClassAndTextures(nn.Module):
    """The last class token, then the mean patch token after each of `blocks`, counted from 1.

    The class token carries over to other settings. Earlier blocks still hold the specks and
    streaks that tell similar diseases apart, but also the light and the background.
    """

    def __init__(self, transformer: Any, blocks: Sequence[int], size: int) -> None:
        super().__init__()
        self.transformer = transformer
        self.indices = [block - 1 for block in blocks]
        self.num_prefix_tokens: int = transformer.num_prefix_tokens
        self.class_width: int = transformer.num_features
        patch = transformer.patch_embed.patch_size[0]
        self.half_size: int = patch * max(size // patch // 2, 1)

    def forward_features(self, inputs: Tensor) -> Tensor:
        """Each token's last value, joined with its earlier ones."""
        last, earlier = self.transformer.forward_intermediates(
            inputs, self.indices, return_prefix_tokens=True, norm=True, output_fmt="NLC"
        )
        tokens = [torch.cat([prefix, patches], 1) for patches, prefix in earlier]
        return torch.cat([last, *tokens], 2)

    def forward_head(self, tokens: Tensor) -> Tensor:
        textures = tokens[:, self.num_prefix_tokens :, self.class_width :].mean(1)
        return torch.cat([tokens[:, 0, : self.class_width], textures], 1)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.forward_head(self.forward_features(inputs))

    def unfuse_attention(self) -> None:
        """In bf16 on a CPU, torch's fused kernel takes twice as long as plain products."""
        for block in self.transformer.blocks:
            block.attn.fused_attn = False

    def extra_repr(self) -> str:
        return f"indices={self.indices}"  # for the feature store's key

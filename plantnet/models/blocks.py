"""The parts of the dual-stream network of Khan et al. (2024), equation by equation."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv_bn(
    inputs: int, outputs: int, kernel: int, dilation: int = 1, stride: int = 1
) -> nn.Sequential:
    padding = dilation * (kernel // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
    )


def conv_bn_relu(
    inputs: int, outputs: int, kernel: int, dilation: int = 1, stride: int = 1
) -> nn.Sequential:
    return conv_bn(inputs, outputs, kernel, dilation, stride).append(nn.ReLU(inplace=True))


class ResidualBlock(nn.Module):
    """Eq. 1: two dilated 3 x 3 convolutions, plus a shortcut."""

    def __init__(self, inputs: int, outputs: int, dilation: int) -> None:
        super().__init__()
        self.first = conv_bn_relu(inputs, outputs, 3, dilation)
        self.second = conv_bn(outputs, outputs, 3, dilation)
        self.shortcut = nn.Identity() if inputs == outputs else conv_bn(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.shortcut(x) + self.second(self.first(x)))


class InceptionBlock(nn.Module):
    """Eq. 2: 1 x 1, dilated 3 x 3, dilated 5 x 5 and max-pool branches, concatenated."""

    def __init__(self, inputs: int, outputs: int, dilation: int) -> None:
        super().__init__()
        quarter, eighth = outputs // 4, outputs // 8
        wide = outputs - quarter - 2 * eighth
        self.point = conv_bn_relu(inputs, quarter, 1)
        self.three = nn.Sequential(
            conv_bn_relu(inputs, quarter, 1), conv_bn_relu(quarter, wide, 3, dilation)
        )
        self.five = nn.Sequential(
            conv_bn_relu(inputs, eighth, 1), conv_bn_relu(eighth, eighth, 5, dilation)
        )
        self.pool = nn.Sequential(conv_bn_relu(inputs, eighth, 1), nn.MaxPool2d(3, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.point(x), self.three(x), self.five(x), self.pool(x)], 1)


class AttentionMaps(nn.Module):
    """`softmax(W_k b)` for k = 1..K, each over all positions."""

    def __init__(self, channels: int, count: int) -> None:
        super().__init__()
        # The paper's 3-D convolution spans all channels, which makes it this 2-D one.
        self.conv = nn.Conv2d(channels, count, 3, padding=1, bias=False)

    def forward(self, b: Tensor) -> Tensor:
        scores = self.conv(b)
        # In float32, as half precision loses the small weights and the maps no longer sum to 1.
        return scores.flatten(2).float().softmax(-1).reshape(scores.shape)


class SoftAttention(nn.Module):
    """Eq. 3 and Figure 2. Doubles the channels and halves the height and width."""

    def __init__(self, channels: int, dropout: float, maps: int = 16) -> None:
        super().__init__()
        self.enter = nn.PReLU(channels)
        self.maps = AttentionMaps(channels, maps)
        self.a = nn.Parameter(torch.tensor(0.01))
        self.leave = nn.Sequential(nn.PReLU(2 * channels), nn.Dropout(dropout))

    def forward(self, x: Tensor) -> Tensor:
        b = self.enter(x)
        f = self.a * b * self.maps(b).sum(1, keepdim=True).to(b.dtype)
        pooled = [functional.max_pool2d(t, 2, ceil_mode=True) for t in (b + f, b)]
        return self.leave(torch.cat(pooled, 1))


class ChannelGate(nn.Module):
    """The attention of the one-stream variant: average, dense layers, reshape, multiply."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 8, 1)
        self.dense = nn.Sequential(
            nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.dense(x.mean((2, 3)))[:, :, None, None]

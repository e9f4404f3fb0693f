"""The networks of the built-in tasks. Each is built from its number of classes."""

import math

import torch
from torch import Tensor, nn

from trajviz.training.splits import Window


def perceptron(classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, classes)
    )


def small_cnn(classes: int) -> nn.Module:
    def panel(before: int, after: int) -> list[nn.Module]:
        convolution = nn.Conv2d(before, after, 3, padding=1, bias=False)
        return [convolution, nn.BatchNorm2d(after), nn.MaxPool2d(2), nn.ReLU()]

    head = [nn.Flatten(), nn.Dropout(0.25), nn.Linear(32 * 7 * 7, 64), nn.ReLU()]
    return _channels_last(
        nn.Sequential(*panel(1, 16), *panel(16, 32), *head, nn.Linear(64, classes))
    )


def cifar_vgg(depth: int, classes: int) -> nn.Module:
    """torchvision's VGG with BatchNorm, and one linear layer as its head."""
    from torchvision.models import vgg

    features = vgg.make_layers(vgg.cfgs[{13: "B", 19: "E"}[depth]], batch_norm=True)
    return _channels_last(nn.Sequential(features, nn.Flatten(), nn.Linear(512, classes)))


def cifar_resnet(depth: int, classes: int) -> nn.Module:
    """torchvision's ResNet, with a stem that does not shrink a 32-pixel image."""
    model = from_torchvision(f"resnet{depth}", classes)
    model.conv1, model.maxpool = nn.Conv2d(3, 64, 3, padding=1, bias=False), nn.Identity()
    return _channels_last(model)


def from_torchvision(name: str, classes: int) -> nn.Module:
    from torchvision.models import get_model

    return _channels_last(get_model(name, num_classes=classes))


class LSTM(nn.Module):
    def __init__(self, layers: int, words: int, width: int = 650, dropout: float = 0.5) -> None:
        super().__init__()
        self.embedding, self.dropout = _embedding(words, width), nn.Dropout(dropout)
        self.lstm = nn.LSTM(width, width, layers, dropout=dropout if layers > 1 else 0)
        self.decoder = nn.Linear(width, words)

    def forward(self, window: Window) -> Tensor:
        outputs, memory = self.lstm(self.dropout(self.embedding(window.tokens)), window.before)
        if window.after is None:  # A second evaluation in the same step leaves no mark.
            window.after = tuple(part.detach() for part in memory)
        return self.decoder(self.dropout(outputs)).flatten(0, 1)


class Transformer(nn.Module):
    def __init__(self, words: int, width: int = 200, layers: int = 2, dropout: float = 0.2) -> None:
        super().__init__()
        self.embedding, self.dropout = _embedding(words, width), nn.Dropout(dropout)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 2, width, dropout) for _ in range(layers)
        )
        self.decoder = nn.Linear(width, words)

    def forward(self, window: Window) -> Tensor:
        length, width, device = len(window.tokens), self.decoder.in_features, window.tokens.device
        rates = 1e-4 ** (torch.arange(0, width, 2, device=device) / width)
        angles = torch.arange(length, device=device)[:, None, None] * rates
        positions = torch.cat([angles.sin(), angles.cos()], dim=-1)
        hidden = self.dropout(self.embedding(window.tokens) * math.sqrt(width) + positions)
        future = nn.Transformer.generate_square_subsequent_mask(length, device)
        for layer in self.layers:
            hidden = layer(hidden, future, is_causal=True)
        return self.decoder(hidden).flatten(0, 1)


def _embedding(words: int, width: int) -> nn.Embedding:
    table = nn.Embedding(words, width)
    nn.init.uniform_(table.weight, -0.1, 0.1)
    return table


def _channels_last(model: nn.Module) -> nn.Module:
    return model.to(memory_format=torch.channels_last)

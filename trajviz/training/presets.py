"""The built-in tasks. docs/papers.md says which values are the papers' and which are ours."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from torch import nn

from trajviz.errors import choose
from trajviz.torch.task import TrainingTask
from trajviz.training import datasets, models


class Preset:
    """A task whose data has not been read yet. `recipe` holds its other fields."""

    def __init__(
        self, source: datasets.Source, network: Callable[[int], nn.Module], **recipe: Any
    ) -> None:
        self.source, self.network, self.recipe = source, network, recipe


def _table_2(eta: float, lr: float, weight_decay: float, *others: str) -> dict[str, Any]:
    """A row of the DMAdam paper's Table 2, which does not say which form it was tuned for."""
    forms = [f"{name}:eta={eta},lr={lr}" for name in ("dmadam", "dmadam-released")]
    return dict(
        optimizers=("dmadam-paper", "dmadam-released"),
        weight_decay=weight_decay,
        settings=(*forms, *others),
    )


def _section_6(*settings: str) -> dict[str, Any]:
    """What SUPER-ADAM's section 6 sets. Its k, m and c are the rule's defaults."""
    return dict(optimizers=("super-adam-paper",), settings=settings)


_CIFAR_ETA = {
    ("vgg13", 10): 0.9,
    ("vgg13", 100): 2.1,
    ("resnet34", 10): 1.4,
    ("resnet34", 100): 1.2,
}
_CIFAR_BASELINES = {
    10: ("adagrad-norm:lr=17", "storm:lr=10,w=6,c=100"),
    100: ("adagrad-norm:lr=10", "storm:lr=10,w=3,c=100"),
}
_AT_0_001 = ("adam:lr=0.001", "amsgrad:lr=0.001", "super-adam:lr=0.001")
_TEXT = dict(epochs=40, batch_size=20, clip=0.25)


def _cifar() -> Iterator[tuple[str, Preset]]:
    networks = {f"vgg{depth}": partial(models.cifar_vgg, depth) for depth in (13, 19)}
    networks |= {f"resnet{depth}": partial(models.cifar_resnet, depth) for depth in (18, 34)}
    for name, network in networks.items():
        for classes, baselines in _CIFAR_BASELINES.items():
            recipe = _section_6(*baselines, *_AT_0_001, "adabelief:lr=0.001")
            if eta := _CIFAR_ETA.get((name, classes)):
                recipe = _table_2(eta, 0.001, 5e-4, *baselines) | dict(decay_at=(0.75,))
            source = partial(datasets.cifar, classes)
            yield f"{name}-cifar{classes}", Preset(source, network, epochs=200, **recipe)


PRESETS: dict[str, Preset] = {
    "spirals": Preset(
        datasets.spirals,
        models.perceptron,
        epochs=30,
        batch_size=64,
        decay_at=(0.75,),
    ),
    "fashion-mnist": Preset(
        datasets.fashion_mnist,
        models.small_cnn,
        epochs=12,
        decay_at=(0.75,),
    ),
    **dict(_cifar()),
    "mobilenet-tiny-imagenet": Preset(
        datasets.tiny_imagenet,
        partial(models.from_torchvision, "mobilenet_v3_large"),
        epochs=100,
        decay_at=(0.75,),
        **_table_2(1.5, 0.005, 1e-4),
    ),
    "resnet34-imagenet": Preset(
        datasets.imagenet,
        partial(models.from_torchvision, "resnet34"),
        epochs=90,
        batch_size=256,
        decay_at=(1 / 3, 2 / 3),
        **_section_6(),
    ),
    **{
        f"lstm{layers}-ptb": Preset(
            datasets.penn_treebank,
            partial(models.LSTM, layers),
            **_TEXT | _table_2(eta, 0.1, 1.2e-6),
        )
        for layers, eta in ((1, 0.8), (2, 1.9), (3, 2.5))
    },
    "lstm2-wikitext2": Preset(
        datasets.wikitext2,
        partial(models.LSTM, 2),
        **_TEXT
        | _section_6(
            *_AT_0_001,
            *("adagrad-norm:lr=40", "adam-plus:lr=20", "adabelief:lr=0.1"),
            *("storm:lr=10,w=50,c=100", "super-adam:tau=0,lr=0.01"),
        ),
    ),
    "transformer-wikitext2": Preset(datasets.wikitext2, models.Transformer, **_TEXT | _section_6()),
}


def load(name: str, folder: Path | None = None) -> TrainingTask:
    name = choose("task", name, PRESETS)
    preset = PRESETS[name]
    train, test, classes, validation = preset.source(folder)
    return TrainingTask(
        partial(preset.network, classes), train, test, validation, name=name, **preset.recipe
    )

"""The real loaders on small files in the real formats, and the papers' models on what they load."""

import gzip
import pickle
import struct
from urllib.error import URLError

import numpy as np
import pytest
import torch
from PIL import Image

from trajviz.api import build
from trajviz.config import Train
from trajviz.errors import InputError
from trajviz.training import datasets, models, presets
from trajviz.training.splits import Text, Window

torchvision = pytest.importorskip("torchvision")

RANDOM = np.random.default_rng(0)


def pixels(*shape):
    return RANDOM.integers(256, size=shape, dtype=np.uint8)


def write_idx(path, array):
    header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
    path.write_bytes(gzip.compress(header + array.tobytes()))


def write_cifar(folder, monkeypatch):
    # torchvision knows the checksums of the full files.
    monkeypatch.setattr(torchvision.datasets.cifar, "check_integrity", lambda path, md5: True)
    images = pixels(2, 3072)
    ten, hundred = folder / "cifar-10-batches-py", folder / "cifar-100-python"
    contents = {
        ten / "batches.meta": {"label_names": list("abcdefghij")},
        hundred / "meta": {"fine_label_names": list(map(str, range(100)))},
    }
    for name in ("test_batch", *(f"data_batch_{k}" for k in range(1, 6))):
        contents[ten / name] = {"data": images, "labels": [3, 9]}
    for name in ("train", "test"):
        contents[hundred / name] = {"data": images, "fine_labels": [7, 99], "coarse_labels": [0, 1]}
    for path, content in contents.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(content))
    return images


def write_images(folder, *names, mode="RGB"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels(64, 64, 3)).convert(mode).save(folder / name, "JPEG")


def write_corpus(folder, pattern):
    for part in ("train", "valid", "test"):
        (folder / pattern.format(part)).write_text(f" the <unk> sat \n \n on {part} \n" * 3)


def trained(task, folder, optimizer="dmadam"):
    options = dict(epochs=1, batch_size=2, device="cpu")
    report = build(Train(task=task, optimizers=optimizer, data=folder, **options))
    assert str(folder) not in report.recipe
    (record,) = report.records()
    assert record["outcome"] == "finished"
    return record


def test_fashion_mnist(tmp_path):
    images, labels = pixels(4, 28, 28), np.array([9, 0, 3, 3], np.uint8)
    for part, count in (("train", 4), ("t10k", 2)):
        write_idx(tmp_path / f"{part}-images-idx3-ubyte.gz", images[:count])
        write_idx(tmp_path / f"{part}-labels-idx1-ubyte.gz", labels[:count])
    data = datasets.fashion_mnist(tmp_path)
    assert np.array_equal(data.train.inputs[:, 0], images)
    assert data.test.targets.tolist() == [9, 0]
    deviation, mean = torch.std_mean(next(data.train.batches(4))[0])
    assert (mean.item(), deviation.item()) == pytest.approx((0, 1), abs=1e-5)
    assert trained("fashion-mnist", tmp_path)["gradient_evaluations"] == 2

    file = tmp_path / "t10k-images-idx3-ubyte.gz"
    file.write_bytes(file.read_bytes()[:50])
    with pytest.raises(InputError, match="cannot load Fashion-MNIST"):
        datasets.fashion_mnist(tmp_path)


def test_cifar(tmp_path, monkeypatch):
    images = write_cifar(tmp_path, monkeypatch)
    ten = datasets.cifar(10, tmp_path / "cifar-10-batches-py")
    assert np.array_equal(ten.test.inputs.flatten(1), images)
    assert ten.train.targets.tolist() == [3, 9] * 5
    assert datasets.cifar(100, tmp_path).test.targets.tolist() == [7, 99]
    assert trained("vgg13-cifar100", tmp_path)["gradient_evaluations"] == 1


def test_each_image_gets_its_own_crop_and_flip():
    image = torch.arange(1, 49, dtype=torch.uint8).view(3, 4, 4)
    padded = torch.nn.functional.pad(image, [1] * 4)
    crops = [padded[:, top : top + 4, left : left + 4] for top in range(3) for left in range(3)]
    possible = {crop.numpy().tobytes() for crop in crops + [crop.flip(2) for crop in crops]}
    drawn = datasets.shifted_and_flipped(image.expand(400, -1, -1, -1), reach=1)
    assert {crop.numpy().tobytes() for crop in drawn} == possible


def test_tiny_imagenet_takes_validation_classes_from_its_list(tmp_path):
    write_images(tmp_path, "train/n01/images/n01_0.JPEG", "val/images/val_0.JPEG")
    write_images(tmp_path, "train/n02/images/n02_0.JPEG", "val/images/val_1.JPEG", mode="L")
    (tmp_path / "train/n01/n01_boxes.txt").write_text("n01_0.JPEG\t0\t10\t63\t58\n")
    listing = "val_0.JPEG\tn02\t0\t32\t44\t62\nval_1.JPEG\tn01\t52\t55\t57\t59\n"
    (tmp_path / "val/val_annotations.txt").write_text(listing)
    test = datasets.tiny_imagenet(tmp_path).test.dataset
    assert [(image.shape, label) for image, label in test] == [((3, 64, 64), 1), ((3, 64, 64), 0)]
    assert trained("mobilenet-tiny-imagenet", tmp_path)["gradient_evaluations"] == 1


def test_imagenet_numbers_validation_classes_as_in_training(tmp_path):
    write_images(tmp_path, "train/n01/a.JPEG", "train/n02/b.JPEG", "val/n02/c.JPEG")
    data = datasets.imagenet(tmp_path)
    ((images, labels),) = data.test.batches(2)
    assert (images.shape, labels.tolist(), data.classes) == ((1, 3, 224, 224), [1], 2)
    assert next(data.train.batches(2, seed=0))[0].shape == (2, 3, 224, 224)


@pytest.mark.parametrize(
    ("task", "pattern"),
    [
        ("lstm1-ptb", "ptb.{}.txt"),
        ("transformer-wikitext2", "wiki.{}.tokens"),
        ("transformer-wikitext2", "{}.txt"),
    ],
)
def test_text(task, pattern, tmp_path):
    write_corpus(tmp_path, pattern)
    data = presets.PRESETS[task].source(tmp_path)
    assert data.train.tokens.tolist() == [0, 1, 2, 3, 3, 4, 5, 3] * 3
    assert (data.validation.tokens[6], data.test.tokens[6], data.classes) == (6, 7, 8)
    record = trained(task, tmp_path, "super-adam:tau=1")
    assert record["test_perplexity"] == pytest.approx(np.exp(record["test_loss"]))


def test_an_lstm_reads_windows_as_one_text_however_often_it_is_evaluated():
    model, tokens = models.LSTM(2, 50, width=4).eval(), torch.randperm(50)
    ((whole, targets),) = Text(tokens).batches(2)
    assert torch.equal(targets.view(-1, 2)[:, 0], tokens[1:25])
    parts = []
    for window, _ in Text(tokens, window=5).batches(2):
        parts.append(model(window))
        model.train()(window)
        model.eval()
    torch.testing.assert_close(torch.cat(parts), model(whole))


@pytest.mark.parametrize("training", [True, False])
def test_the_transformer_cannot_see_ahead(training):
    model = models.Transformer(9, width=8, dropout=0).train(training)
    first, second = (model(Window(torch.tensor([[1], [2], [last]]))) for last in (3, 4))
    torch.testing.assert_close(first[:2], second[:2])
    assert not torch.allclose(first[2], second[2])


@pytest.mark.parametrize(
    ("name", "millions"),
    [("vgg13", 9.4), ("vgg19", 20.0), ("resnet18", 11.2), ("resnet34", 21.3)],
)
def test_cifar_models_have_their_usual_sizes(name, millions):
    with torch.device("meta"):
        model = presets.PRESETS[f"{name}-cifar10"].network(10)
        assert model(torch.empty(2, 3, 32, 32)).shape == (2, 10)
    assert round(sum(p.numel() for p in model.parameters()) / 1e6, 1) == millions


@pytest.mark.parametrize("name", [name for name in presets.PRESETS if name != "spirals"])
def test_missing_data_says_where_to_get_it(name, tmp_path, monkeypatch):
    def offline(*_):
        raise URLError("no network")

    for kind in (torchvision.datasets.FashionMNIST, torchvision.datasets.CIFAR10):
        monkeypatch.setattr(kind, "download", offline)
    monkeypatch.setenv("TRAJVIZ_CACHE", str(tmp_path))
    for folder in (None, tmp_path):
        with pytest.raises(InputError, match=r"get it from \S+\.\w+.*--data$"):
            presets.load(name, folder)

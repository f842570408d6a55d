"""Which of our config keys a user meant by a name that we do not know."""

import difflib
from collections.abc import Iterator
from pathlib import Path

import yaml

# What other tools call them. A key's own last part, such as batch_size, needs no entry.
USUAL_NAMES = {
    "scheduler.base_lr": ("lr", "lr0", "learning_rate"),
    "scheduler": ("sched", "lr_scheduler"),
    "optimizer": ("opt", "optim", "optimiser"),
    "optimizer.weight_decay": ("wd",),
    "trainer.max_epochs": ("epochs", "epoch", "num_epochs", "n_epochs"),
    "trainer.accelerator": ("device", "gpu", "cuda"),
    "trainer.devices": ("gpus", "num_gpus"),
    "trainer.precision": ("amp", "fp16", "bf16", "half"),
    "data": ("dataset",),
    "data.root": ("data_dir", "data_path", "path", "dir"),
    "data.batch_size": ("batch", "batchsize", "bs"),
    "data.workers": ("num_workers",),
    "data.folds": ("k", "kfold", "n_splits", "num_folds"),
    "model": ("arch", "backbone"),
    "model.size": ("imgsz", "img_size", "image_size", "input_size", "resolution"),
    "model.pretrained": ("weights",),
    "fit.patience": ("early_stopping",),
    "out": ("output", "output_dir", "out_dir", "save_dir"),
}


def known_keys(conf: Path, config_name: str) -> list[str]:
    """The config's own keys and groups, and the keys of every choice in those groups."""
    main = yaml.safe_load((conf / f"{config_name}.yaml").read_bytes())
    named = [name for entry in main["defaults"] if isinstance(entry, dict) for name in entry]
    groups = [name for name in named if (conf / name).is_dir()]
    keys = [*groups, *_keys(main, "")]
    choices = [file for group in groups for file in sorted((conf / group).glob("*.yaml"))]
    for file in [conf / "data_keys.yaml", *choices]:
        text = file.read_text("utf-8")
        prefix = "" if text.startswith("# @package _global_") else f"{file.parent.name}."
        keys += _keys(yaml.safe_load(text), prefix)
    return [key for key in dict.fromkeys(keys) if not key.endswith("defaults")]


def our_name(name: str, keys: list[str]) -> str | None:
    """The key that goes by this name elsewhere, or that ends in it."""
    last = name.rpartition(".")[2].replace("-", "_").lower()
    usual = [key for key, names in USUAL_NAMES.items() if last in names and key in keys]
    same_end = [key for key in keys if key.rpartition(".")[2] == last]
    return next(iter(usual + same_end), None)


def meant_key(name: str, keys: list[str]) -> str | None:
    if name in keys:  # of another choice in its group
        return None
    near = difflib.get_close_matches(name, keys, 1, 0.7)
    return our_name(name, keys) or next(iter(near), None)


def _keys(node: object, prefix: str) -> Iterator[str]:
    for key, value in node.items() if isinstance(node, dict) else ():
        yield prefix + key
        yield from _keys(value, f"{prefix}{key}.")

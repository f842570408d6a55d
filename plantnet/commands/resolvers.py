"""Defaults in conf/ that depend on the model. A value on the command line replaces them whole.

Each imports timm only when its key is read, so that `--help` stays quick.
"""

from typing import TYPE_CHECKING

from omegaconf import DictConfig, OmegaConf

if TYPE_CHECKING:
    from plantnet.models.family import Family

TRANSFORMER_RATE = 0.0003  # at most; a few steps at 0.0008 undo much of what DINOv2 has learned


def register_resolvers() -> None:
    for resolver in (rate_for_model, if_tuning_transformer, if_model_resizes, first_set):
        OmegaConf.register_new_resolver(f"plantnet.{resolver.__name__}", resolver, replace=True)


def rate_for_model(rate: float, *, _root_: DictConfig) -> float:
    """Pretrained ConvNeXts and transformers are tuned at a tenth of the rate."""
    family = _tuned_family(_root_)
    if family is family.CLASSIC:
        return rate
    tenth = round(rate / 10, 12)
    return min(tenth, TRANSFORMER_RATE) if family is family.TRANSFORMER else tenth


def if_tuning_transformer(value: object, *, _root_: DictConfig) -> object:
    family = _tuned_family(_root_)
    return value if family is family.TRANSFORMER else None


def if_model_resizes(value: object, *, _root_: DictConfig) -> object:
    import timm

    from plantnet.models.backbone import has_one_size

    name = _model_name(_root_)
    return None if timm.is_model(name) and has_one_size(name.partition(".")[0]) else value


def first_set(first: object, second: object) -> object:
    return second if first is None else first


def _tuned_family(config: DictConfig) -> Family:
    """The family matters only where pretrained layers train."""
    from plantnet.models.family import Family, family_of

    pretrained = OmegaConf.select(config, "model.pretrained")
    if not pretrained or OmegaConf.select(config, "model.freeze") == "all":
        return Family.CLASSIC
    return family_of(_model_name(config))


def _model_name(config: DictConfig) -> str:
    return str(OmegaConf.select(config, "model.name"))

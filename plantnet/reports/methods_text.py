"""A methods paragraph with its references, and the weights' licence, from a run's record."""

from collections.abc import Sequence

from plantnet.runs.description import Description
from plantnet.runs.folder import RunFolder
from plantnet.runs.identity import Settings
from plantnet.runs.metrics import Adaptation, RunMetrics
from plantnet.runs.tables import read_history

SPLITS = {
    "folds": "split into stratified folds",
    "groups": "split so that a whole group of the label table was held out",
    "given": "split as the set itself gives",
    "pinned": "split as in an earlier run",
    "random": "split at random, so that copies of test photos may be in training",
}
GROUPINGS = {
    "bursts": "Copies and repeated shots of one subject were kept in one split.",
    "copies": "Copies of one photo were kept in one split.",
    "identical": "Identical files were kept in one split.",
}
REFERENCES = {
    "Buslaev et al. 2020": "Albumentations: Fast and Flexible Image Augmentations. Information 11.",
    "Daphal and Koli 2022": "Sugarcane Leaf Disease Dataset. doi 10.17632/9424skmnrk.1, CC BY 4.0.",
    "Daphal and Koli 2024": "Enhanced Classification of Sugarcane Diseases Through a Modified "
    "Learning Rate Policy in Deep Learning. Traitement du Signal 41(1). doi 10.18280/ts.410138.",
    "Fay and Feuer 1997": "Confidence intervals for directly standardized rates: a method based "
    "on the gamma distribution. Statistics in Medicine 16.",
    "Guo et al. 2017": "On Calibration of Modern Neural Networks. ICML.",
    "Howard et al. 2019": "Searching for MobileNetV3. ICCV.",
    "Khan et al. 2024": "Dual-Stream Architecture Enhanced by Soft-Attention Mechanism for Plant "
    "Species Classification. Plants 13(18).",
    "Nadeau and Bengio 2003": "Inference for the Generalization Error. Machine Learning 52.",
    "Oquab et al. 2024": "DINOv2: Learning Robust Visual Features without Supervision. TMLR.",
    "Paszke et al. 2019": "PyTorch: An Imperative Style, High-Performance Deep Learning Library. "
    "NeurIPS.",
    "Sandler et al. 2018": "MobileNetV2: Inverted Residuals and Linear Bottlenecks. CVPR.",
    "Wightman 2019": "PyTorch Image Models. doi 10.5281/zenodo.4414861.",
}
NETWORK_PAPERS = {
    "mobilenetv2": "Sandler et al. 2018",
    "mobilenetv3": "Howard et al. 2019",
    "dinov2": "Oquab et al. 2024",
}


def methods_text(
    runs: Sequence[RunFolder], description: Description, metrics: RunMetrics, config: Settings
) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    network = _network(description, config)
    if metrics.adaptation:
        sentences = [network, _adapting(metrics.adaptation)]
    else:
        sentences = [_photos(metrics, config), network, _training(runs[0], config)]
    sentences += [
        "Probabilities were calibrated by temperature scaling (Guo et al. 2017) on photos that "
        "were held out of training.",
        "Precision, recall and F1 are means over the classes tested. Their 95% intervals treat "
        "related photos as one unit, and allow for rare classes after Fay and Feuer 1997.",
    ]
    if len(runs) > 1:
        sentences.append(
            f"The ensemble averages {len(runs)} such models. Intervals over their folds are at "
            "least as wide as the corrected variance of Nadeau and Bengio 2003 makes them."
        )
    versions = metrics.versions
    sentences.append(
        f"The software was plantnet {versions['plantnet']}, with PyTorch {versions['torch']} "
        f"(Paszke et al. 2019) and timm {versions['timm']} (Wightman 2019)."
    )
    paragraph = " ".join(sentences)
    return paragraph, [f"{key}. {work}" for key, work in REFERENCES.items() if key in paragraph]


def licence(description: Description, config: Settings | None) -> str:
    from timm.models import get_pretrained_cfg

    photos = "The terms of the training photos may also apply."
    backbone = _backbone(description)
    pretrained = config["model"].get("pretrained", True) if config else True
    if config and config.get("init_from"):
        photos = f"It also started from an earlier run, whose terms apply. {photos}"
    if not (backbone and pretrained):
        return f"No published weights went into this run. {photos}"
    if isinstance(pretrained, str):
        return f"It started from a file of weights, whose own licence applies. {photos}"
    published = get_pretrained_cfg(backbone)
    terms = published.license if published and published.license else "not stated"
    page = (
        f" See huggingface.co/{published.hf_hub_id}." if published and published.hf_hub_id else ""
    )
    start = "It started" if config else "Unless it was trained from scratch, it started"
    return (
        f"{start} from the weights {backbone}, whose licence in timm is {terms}.{page} "
        f"The data that those were trained on can have terms of its own. {photos}"
    )


def _backbone(description: Description) -> str:
    """The timm network inside the model, if there is one."""
    architecture = description.architecture
    return str(architecture.get("trunk", architecture["name"]) or "")


def _photos(metrics: RunMetrics, config: Settings) -> str:
    counts = metrics.photos
    credit = " (Daphal and Koli 2022)" if metrics.data == "sugarcane" else ""
    split = SPLITS.get(metrics.split, f"split as {metrics.split}")
    if metrics.split == "folds":
        split = f"split into {config['data']['folds']} stratified folds"
    grouping = GROUPINGS.get(config["data"].get("grouping"), "")
    return (
        f"Photos of {len(metrics.classes)} classes from {metrics.subject or metrics.data}{credit} "
        f"were {split}: {counts.train:,} for training, {counts.val:,} for validation and "
        f"{counts.test:,} for testing. {'' if metrics.split == 'random' else grouping}"
    ).strip()


def _network(description: Description, config: Settings) -> str:
    backbone = _backbone(description)
    papers = [f" ({paper})" for part, paper in NETWORK_PAPERS.items() if part in backbone]
    name = backbone + "".join(papers)
    if description.network == "DualStreamNet":
        trunk = f", on a trunk of {name}" if backbone else ""
        name = f"{description.architecture['name']} (Khan et al. 2024){trunk}"
    start = "random weights"
    if config.get("init_from"):
        start = "the weights of an earlier run"
    elif backbone and config["model"].get("pretrained", True):
        start = f"pretrained weights (stages frozen: {config['model'].get('freeze', 'all')})"
    size = description.preprocessing.size
    sentence = f"The network was {name}, at {size} x {size} pixels, starting from {start}."
    if textures := description.architecture.get("textures"):
        sentence += (
            f" Its embedding joins the class token with the mean patch tokens of blocks {textures}."
            " Augmented views were seen at half size, and unfamiliar photos are answered by a "
            "second discriminant, on the class token alone."
        )
    return sentence


def _adapting(adaptation: Adaptation) -> str:
    return (
        f"It was trained as the card of the run {adaptation.run} says, and then adapted with "
        f"{adaptation.labelled:,} labelled photos from a new setting. The network stayed as it "
        "was. A linear discriminant was fitted for the new setting, and a gate sends it the "
        "photos that look like those. Scores on the new photos are cross-validated."
    )


def _training(run: RunFolder, config: Settings) -> str:
    optimizer, scheduler = config["optimizer"], config["scheduler"]
    schedule = f"the {scheduler['name']} schedule"
    if scheduler["name"] == "proposed":
        schedule = "a reconstruction of the damped sine schedule of Daphal and Koli 2024"
    pipelines = config["augment"].get("pipelines", {}).values()
    used = [name for steps in pipelines for name, values in steps.items() if values is not None]
    augmented = "Photos were not augmented."
    if used:
        augmented = f"Augmentation (Buslaev et al. 2020) used {', '.join(dict.fromkeys(used))}."
    start = ""
    if config.get("fit", {}).get("discriminant"):
        start = "Its last layer started as a linear discriminant, shrunk as validation chose. "
    return (
        f"{start}It was trained for {len(read_history(run))} epochs in batches of "
        f"{config['data']['batch_size']}, by {optimizer['class']} with a weight decay of "
        f"{optimizer.get('weight_decay', 0)} and a base rate of {optimizer['lr']}, under "
        f"{schedule}, with seed {config['seed']}. {augmented}"
    )

"""Draws docs/pipelines.jpg: each of the ten pipelines, on synthetic leaves."""

from pathlib import Path

from matplotlib.figure import Figure
from omegaconf import OmegaConf

from plantnet.commands.overrides import CONF
from plantnet.data.augment import Augment
from plantnet.photos.decode import read_pixels
from plantnet.photos.demo import draw_leaf

pipelines = OmegaConf.to_container(OmegaConf.load(CONF / "augment/ten_pipelines.yaml").pipelines)
augment = Augment(pipelines)
figure = Figure((11, 2.3), layout="constrained")
rows = figure.subplots(2, 11, subplot_kw={"xticks": [], "yticks": []})
for seed, (row, label) in enumerate(zip(rows, ["synthetic rust", "synthetic spot"], strict=True)):
    leaf = read_pixels(draw_leaf(label, seed), 224)
    views = [leaf, *(augment(leaf, seed + 2, view) for view in range(10))]
    for axes, name, view in zip(row, ["synthetic leaf", *pipelines], views, strict=True):
        axes.imshow(view)
        axes.set_title("" if seed else name, fontsize=9)
figure.savefig(Path(__file__).with_name("pipelines.jpg"), dpi=110)

"""A picture of how one image was read: where each branch looked, and how they were mixed."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rscan.engines.base import Engine
from rscan.model.checkpoint import Weights

FUSION = "head.decoder.fusion_module.linear_layer.weight"
BRANCHES = {"hybrid": "#d95f02", "position": "#1f78b4"}


def hybrid_share(glimpses: list[np.ndarray], gate: np.ndarray, fusion: np.ndarray) -> float:
    """The hybrid branch's part of what passes the gate: its size over both branches' sizes."""
    width = len(gate)
    halves = fusion[:width, :width], fusion[width:, :width]
    hybrid, position = (
        float(np.linalg.norm(g @ h * gate)) for g, h in zip(glimpses, halves, strict=True)
    )
    return hybrid / max(hybrid + position, 1e-12)


def draw_attention(
    engine: Engine, weights: Weights, image: np.ndarray, valid_ratio: np.ndarray, path: Path
) -> None:
    """`image` is one model input, [C, H, W]."""
    spec = engine.spec
    logits, layers = engine.trace(image[None], valid_ratio[None])
    tokens = logits[0].argmax(-1)[: len(layers["gate"])]
    shown = (image if spec.rgb else image[::-1]).transpose(1, 2, 0) / 2 + 0.5
    shown = np.broadcast_to(shown, (*shown.shape[:2], 3))
    extent = (0, spec.max_width, spec.height, 0)
    grid = [values[0].shape[2:] for values in layers.values() if values[0].ndim == 4][-1]
    figure = Figure(figsize=(9, 0.5 + 0.9 * len(tokens)), layout="constrained")
    axes = figure.subplots(len(tokens), 3, squeeze=False)
    for step, (token, (*looks, mix)) in enumerate(zip(tokens, axes, strict=True)):
        for panel, branch in zip(looks, BRANCHES, strict=True):
            gaze = layers[f"{branch}_attention"][step].reshape(grid)
            panel.imshow(shown, extent=extent)
            alpha = 0.35 + 0.45 * gaze / gaze.max()
            panel.imshow(gaze, "inferno", alpha=alpha, extent=extent, interpolation="bilinear")
            panel.set(xticks=[], yticks=[], xlim=(0, spec.max_width * float(valid_ratio)))
        name = "end" if token == spec.charset.end else spec.charset.text_of([token])
        looks[0].set_ylabel(name, rotation=0, size=15, ha="right", va="center", parse_math=False)
        glimpses = [layers[f"{branch}_glimpse"][step].ravel() for branch in BRANCHES]
        share = hybrid_share(glimpses, layers["gate"][step].ravel(), weights[FUSION])
        parts = [share, 1 - share]
        bars = mix.barh([0, 0], parts, 0.5, [0, share], color=list(BRANCHES.values()))
        mix.bar_label(bars, [f"{part:.0%}" for part in parts], label_type="center", color="white")
        mix.set(xlim=(0, 1), ylim=(-0.5, 0.5))
        mix.axis("off")
    for panel, (branch, colour) in zip(axes[0], BRANCHES.items(), strict=False):
        panel.set_title(f"{branch} branch", color=colour)
    axes[0, 2].set_title("share that passes the gate")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)

"""Weights under which every branch of a network matters, without training it."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
import paddle

from corpora.networks.network import Layer

LOUDEST = 5.0


def free_layers(network: Layer) -> list[Layer]:
    return [layer for layer in network.sublayers(include_self=True) if not getattr(layer, "keeps_weights", False)]


def randomise(network: Layer, random: Any) -> None:
    """The packages' own initial weights are often constant."""
    for layer in free_layers(network):
        for name, weight in layer._parameters.items():
            if weight is None or weight.dtype != paddle.float32 or name in ("_mean", "_variance"):
                continue
            shape = weight.shape
            if len(shape) <= 1:
                is_scale = any(word in name for word in ("weight", "scale", "gamma", "alpha"))
                values = random.uniform(0.6, 1.0, shape) if is_scale else random.normal(0.1, 0.2, shape)
            elif weight.stop_gradient and not isinstance(layer, paddle.nn.Conv2D):
                continue  # a fixed table
            else:
                fan_in = shape[0] if isinstance(layer, paddle.nn.Linear) else np.prod(shape[1:])
                values = random.standard_normal(shape, "float32") / np.sqrt(fan_in)
            weight.set_value(np.asarray(values, "float32"))


def calibrate(network: Layer, examples: list[list[Any]]) -> None:
    """Fits the batch norms and damps loud layers, so that values neither vanish nor saturate."""
    fitted = set()

    def fit(layer: Layer, inputs: list[Any]) -> None:
        x = inputs[0].numpy()
        axes = (0, *range(2, x.ndim))
        variance = x.var(axes) + 0.5 * (x**2).mean() + np.float32(1e-3)
        if layer in fitted:
            variance = np.maximum(variance, layer._variance.numpy())
        else:
            layer._mean.set_value(0.5 * x.mean(axes))
        layer._variance.set_value(variance)
        fitted.add(layer)

    def damp(layer: Layer, _inputs: list[Any], output: Any) -> Any:
        gain = min(1.0, LOUDEST / float(np.abs(output.numpy()).max(initial=1)))
        for weight in layer.parameters():
            weight.set_value(weight * gain)
        return output * gain

    layers, loud = free_layers(network), (paddle.nn.Conv2D, paddle.nn.Linear)
    hooks = [layer.register_forward_pre_hook(fit) for layer in layers if hasattr(layer, "_variance")]
    hooks += [layer.register_forward_post_hook(damp) for layer in layers if isinstance(layer, loud)]
    for arguments in examples:
        # Some post-processing works only in a static graph. It has no weights, and comes last.
        with contextlib.suppress(Exception), paddle.no_grad():
            network(*arguments)
    for hook in hooks:
        hook.remove()

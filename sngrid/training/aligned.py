"""Training of the default architecture, whose network learns each model's mesh in time along with its curves."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import keras
import numpy as np
from keras import layers

from sngrid.schema import Array
from sngrid.training.examples import Examples, typical
from sngrid.training.optimiser import Schedule, export, optimise, robust_mean, standardise
from sngrid.training.shape import reduce_sed

WIDTH, DEPTH, CONTROL_POINTS = 96, 4, 96
TIMES_PER_STEP = 90
KNEE = 0.02
# A change of ln T moves optical fluxes about twice as much as the same change of ln L.
IMPORTANCE = {"temperature": 2.0, "colour": 2.0, "radius": 0.5, "velocity": 0.25}
MESH_STIFFNESS = 3e-3


def _read(widths: Any, controls: Any, time: Any, first: float, last: float) -> Any:
    """Splines over (model, control point, curve) at each model's times: `emulators.splines`, but differentiable."""
    spans = 0.5 * (widths[:, 1:] + widths[:, :-1])
    starts = jnp.cumsum(spans, axis=1) - spans
    target = (time - first) / (last - first) * spans.sum(1, keepdims=True)
    cell = jnp.sum(target[..., None] >= starts[:, None, 1:], axis=-1, keepdims=True)
    mesh = jnp.take_along_axis(jnp.stack([starts, widths[:, :-1], jnp.diff(widths)], axis=-1), cell, axis=1)
    twice, slope, bend = 2 * (target - mesh[..., 0]), mesh[..., 1], mesh[..., 2]
    f = (twice / (slope + jnp.sqrt(jnp.maximum(slope**2 + twice * bend, 1e-12))))[..., None]
    triples = jnp.concatenate([controls[:, :-2], controls[:, 1:-1], controls[:, 2:]], axis=-1)
    before, middle, after = jnp.split(jnp.take_along_axis(triples, cell, axis=1), 3, axis=-1)
    return middle + (f - 0.5) * (middle - before) + 0.5 * f**2 * (after - 2 * middle + before)


def _head(mean: Array, scale: float) -> list[keras.Layer]:
    """Outputs that start at their mean, and move by `scale` for a standardised change."""
    return [layers.Dense(mean.size, kernel_initializer="zeros"), layers.Rescaling(scale, mean.astype(np.float32))]


def _heads(examples: Examples, curves: dict[str, Array], with_errors: list[str]) -> dict[str, list[keras.Layer]]:
    # The mesh starts with even steps in ln t + t / 40 d: about half of them for the first month.
    time, rows = examples.time, examples.sets["training"][:5000]
    stretch = np.log(time) + time / 40 - np.maximum(time - 160, 0) / 60
    nodes = np.interp(np.linspace(stretch[0], stretch[-1], CONTROL_POINTS), stretch, time)
    heads = {"mesh": _head(np.log(np.diff(nodes)), 0.3)}
    for name, log in curves.items():
        mean, scatter = typical(log[rows])
        heads[name] = _head(np.interp(nodes, time, mean), 0.3 * scatter)
    heads |= {f"{name}_err": _head(np.full(CONTROL_POINTS, -3.0), 0.3) for name in with_errors}
    if examples.scalars:
        heads["scalars"] = _head(np.array([log[rows].mean() for log in examples.scalars.values()]), 0.1)
    return heads


def train_aligned(examples: Examples, schedule: Schedule) -> tuple[dict[str, Any], dict[str, Array], dict[str, Array]]:
    """The entry's own metadata and state, and the learning curve."""
    metadata: dict[str, Any] = {"architecture": "aligned", "scalars": list(examples.scalars)}
    curves, state = dict(examples.curves), {}
    if examples.sed_samples:
        shape, state["components"], more = reduce_sed(examples, schedule.seed)
        curves, state["shape"] = curves | more, shape.table
        metadata["colour"] = {"curve": shape.curve, "first": shape.first, "step": shape.step}
    names = sorted(curves, key=lambda name: name.startswith("component"))
    with_errors = [name for name in names if not name.startswith("component")]
    trunk = [standardise(), *(layers.Dense(WIDTH, "silu", kernel_initializer="he_normal") for _ in range(DEPTH))]
    heads = _heads(examples, curves, with_errors)

    inputs = keras.Input((len(examples.parameters),))
    hidden = keras.Sequential(trunk)(inputs)
    # The errors are read from the same features, but must not bend them.
    sources = {name: keras.ops.stop_gradient(hidden) if name.endswith("_err") else hidden for name in heads}
    model = keras.Model(inputs, {name: head[1](head[0](sources[name])) for name, head in heads.items()})

    time = examples.time.astype(np.float32)
    weights = np.outer(np.clip(time / 2, 0.3, 1), [IMPORTANCE.get(name, 1.0) for name in names])

    def loss(call: Callable[[Any], Any], batch: tuple[Any, ...], key: Any) -> tuple[Any, Any]:
        outputs, stride = call(batch[0]), -(-time.size // TIMES_PER_STEP)
        pick = jnp.broadcast_to(jnp.arange(time.size), batch[2].shape)
        if key is not None:
            pick = (pick[:, ::stride] + jax.random.randint(key, pick[:, ::stride].shape, 0, stride)) % time.size
        truth = jnp.stack([jnp.take_along_axis(log, pick, axis=1) for log in batch[2:]], axis=-1)
        weight, widths = jnp.where(jnp.isnan(truth), 0, jnp.asarray(weights)[pick]), jnp.exp(outputs["mesh"])

        def read(widths: Any, wanted: list[str]) -> Any:
            return _read(
                widths, jnp.stack([outputs[name] for name in wanted], -1), jnp.asarray(time)[pick], time[0], time[-1]
            )

        miss = read(widths, names) - jnp.nan_to_num(truth)
        misfit = robust_mean(miss, weight, KNEE)
        # The errors are the scale of Student's t with four degrees of freedom.
        log_error, count = (
            read(jax.lax.stop_gradient(widths), [f"{name}_err" for name in with_errors]),
            len(with_errors),
        )
        surprise = log_error + 2.5 * jnp.log1p(
            (jax.lax.stop_gradient(miss[..., :count]) ** 2 + 1e-7) * jnp.exp(-2 * log_error) / 4
        )
        total = (
            misfit
            + jnp.mean(weight[..., :count] * surprise)
            + MESH_STIFFNESS * jnp.mean(jnp.diff(outputs["mesh"]) ** 2)
        )
        if examples.scalars:
            total += 0.1 * robust_mean(outputs["scalars"] - batch[1], jnp.ones_like(batch[1]), KNEE)
        return total, misfit

    scalars = np.column_stack([np.empty((len(examples.inputs), 0), np.float32), *examples.scalars.values()])
    history = optimise(
        model, loss, (examples.inputs, scalars, *(curves[name] for name in names)), schedule, "the network"
    )
    networks = metadata["networks"] = {
        name: export(name, chain, state) for name, chain in ({"trunk": trunk} | heads).items()
    }
    if examples.scalars:
        networks["scalars"] = networks["trunk"] + networks["scalars"]
    return metadata, state, {"all curves": history}

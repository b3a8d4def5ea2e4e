"""Copies a trained network into a larger one, matching trunks, inputs and outputs by name.

New inputs start with no influence and new advisors with no opinion, so the larger controller
begins by doing what the smaller one did.
"""

from collections.abc import Sequence

from smarthome.agents.learning.base import Tensors
from smarthome.agents.learning.dqn.network import QNetwork


def grown(small: QNetwork, learned: Tensors, large: QNetwork) -> Tensors:
    """`large`'s tensors with `learned`, which has `small`'s shapes and as many seeds, inside."""
    tensors = {name: tensor.clone() for name, tensor in large.by_seed().items()}
    learned = {name: tensor.to(large.device) for name, tensor in learned.items()}
    last = len(large.online.weights) - 1
    tensors[f"weight_{last}"].zero_()
    tensors[f"bias_{last}"].zero_()
    for old, trunk in enumerate(small.layout.heads):
        new = list(large.layout.heads).index(trunk)
        old_rows, rows = _matches(_inputs(small, trunk), _inputs(large, trunk))
        old_columns, columns = _matches(_outputs(small, trunk), _outputs(large, trunk))
        tensors["weight_0"][:, new] = 0
        for name in large.online.by_seed():
            before, after = learned[name][:, old], tensors[name][:, new]
            if name == "weight_0":
                after[:, rows] = before[:, old_rows]
            elif name.endswith(f"_{last}"):
                after[..., columns] = before[..., old_columns]
            else:
                after.copy_(before)
    if large.encoder.scaling:
        old_sensors, sensors = _matches(small.layout.features, large.layout.features)
        for name in large.encoder.scaling.by_seed():
            tensors[name][..., sensors] = learned[name][..., old_sensors]
    return tensors


def _inputs(network: QNetwork, trunk: str) -> list[str | None]:
    """A trunk is padded to the widest one's size. Any codes of the action come after that."""
    names, widest = network.layout.inputs[trunk], network.layout.widest
    codes = [f"action {index}" for index in range(network.online.sizes[0] - widest)]
    return [*names, *[None] * (widest - len(names)), *codes]


def _outputs(network: QNetwork, trunk: str) -> list[str]:
    each = network.online.sizes[-1] // network.heads_each
    parts = [*map(str, range(network.actions)), "state"][:each]
    return [f"{advisor} {part}" for advisor in network.layout.heads[trunk] for part in parts]


def _matches(old: Sequence[str | None], new: Sequence[str | None]) -> tuple[list[int], list[int]]:
    """The places in each list of the names that they share."""
    shared = [name for name in old if name is not None and name in new]
    return [old.index(name) for name in shared], [new.index(name) for name in shared]

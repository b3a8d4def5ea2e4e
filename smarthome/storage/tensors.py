"""Policies and checkpoints: safetensors files with a format version and a checksum."""

import hashlib
import json
from typing import Any

import safetensors
import safetensors.torch
import torch

from smarthome.agents.learning.base import Tensors, Trained
from smarthome.errors import SmarthomeError
from smarthome.storage.folder import POLICY, RunFolder
from smarthome.storage.migrations import FORMAT, check_format


def save_tensors(folder: RunFolder, name: str, tensors: Tensors, facts: dict[str, Any]) -> None:
    # Copies, because safetensors refuses views of one buffer.
    copies = {
        key: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for key, tensor in tensors.items()
    }
    text = json.dumps(facts)
    metadata = {"format": str(FORMAT), "facts": text, "sha256": _checksum(copies, text)}
    folder.write_bytes(name, safetensors.torch.save(copies, metadata))


def load_tensors(folder: RunFolder, name: str) -> tuple[Tensors, dict[str, Any]]:
    path = folder.path / name
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
        found, text, checksum = int(metadata["format"]), metadata["facts"], metadata["sha256"]
    except (safetensors.SafetensorError, OSError, KeyError, ValueError) as error:
        raise SmarthomeError(f"{path} is damaged: {error}") from None
    check_format(found, path)
    if checksum != _checksum(tensors, text):
        raise SmarthomeError(f"{path} is damaged: its contents do not match its checksum")
    return tensors, json.loads(text)


def save_policy(folder: RunFolder, trained: Trained) -> None:
    facts = {"seeds": trained.seeds, "mean_price": trained.mean_price}
    save_tensors(folder, POLICY, trained.networks, facts)


def load_trained(folder: RunFolder) -> Trained:
    if not folder.has(POLICY):
        advice = "" if folder.finished else f"; finish it with resume={folder.path}"
        raise SmarthomeError(f"{folder.path} holds no trained policy{advice}")
    networks, facts = load_tensors(folder, POLICY)
    return Trained(facts["seeds"], networks, facts["mean_price"])


def _checksum(tensors: Tensors, facts: str) -> str:
    digest = hashlib.sha256(facts.encode())
    for key, tensor in sorted(tensors.items()):
        digest.update(f"{key}{tuple(tensor.shape)}{tensor.dtype}".encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()

"""A trained policy's decisions through Python and through ONNX Runtime.

The peer is `predict` of six Stable-Baselines3 DQNs with the same networks, without the vote.
"""

import tempfile
import timeit
from functools import partial

import numpy as np
import onnxruntime
import torch

import smarthome
from benchmarks.learner import FEATURES, six_dqns

PEER = "Stable-Baselines3"
QUIET = ("eval.episodes=1", "eval.optimum=false", "plots=false")


def seconds(call) -> float:
    timer = timeit.Timer(call)
    calls, _ = timer.autorange()
    return min(timer.repeat(3, calls)) / calls


def rows() -> list[tuple[str, float, str, float]]:
    torch.set_num_threads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder:
        trained = smarthome.run(["train.episodes=5", *QUIET, f"hydra.run.dir={folder}/0"], False)
        export = ["task=export", f"source={trained.path}", f"hydra.run.dir={folder}/1"]
        model = smarthome.run(export, False).path / "policy.onnx"
        policy, session = (
            smarthome.load_policy(trained),
            onnxruntime.InferenceSession(model, options),
        )
    peers, found = six_dqns(), []

    def predict(seen):
        return [peer.predict(seen, deterministic=True) for peer in peers]

    for homes in (1, 10_000):
        seen = np.random.default_rng(0).random((homes, FEATURES), np.float32)
        feed = {
            "observation": seen,
            "legal": np.ones((homes, 2, 5), bool),
            "weights": np.ones((homes, 6), np.float32),
        }
        theirs = seconds(partial(predict, seen))
        calls = {"policy.act": partial(policy.act, seen), "ONNX": partial(session.run, None, feed)}
        found += [
            (f"{way}, {homes:,} at once", seconds(c), PEER, theirs) for way, c in calls.items()
        ]
    return found

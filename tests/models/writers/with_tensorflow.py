"""Writes the TensorFlow fixtures, and TensorFlow's own hashes of them.

Needs `tensorflow-cpu`. Run it in an empty, neutrally named folder (a SavedModel records asset paths),
and copy the `tensorflow` folder that it writes to ../data.
"""

import json
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.fingerprint_pb2 import FingerprintDef
from tensorflow.python.saved_model.pywrap_saved_model import fingerprinting

ROOT = Path("tensorflow")
VECTOR = tf.TensorSpec([None, 2], tf.float32)


def model(activation=tf.nn.relu, bias=0.0, words="a\nb\n", scale=2.0):
    Path("words.txt").write_text(words)
    root = tf.Module()
    root.w = tf.Variable(np.eye(2, dtype="float32"))
    root.b = tf.Variable([bias, 1.0])
    root.words = tf.saved_model.Asset("words.txt")
    captured = tf.constant([scale, 1.0])

    @tf.function(input_signature=[VECTOR])
    def apply(x):
        y = tf.cond(tf.reduce_sum(x) > 0, lambda: activation(x @ root.w), lambda: x)
        return {"y": y * captured, "y_1": y + root.b}

    root.apply = apply
    return root


def save(name, root, key="serving_default"):
    tf.saved_model.save(root, str(ROOT / name), signatures={key: root.apply})


def save_tf1(name, activation, start):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.float32, [2], name="x")
        w = tf.compat.v1.get_variable("w", initializer=[start, 2.0])
        session.run(w.initializer)
        tf.compat.v1.saved_model.simple_save(session, str(ROOT / name), {"x": x}, {"y": activation(x * w)})


def save_checkpoints():
    checkpoint = tf.train.Checkpoint(
        wide=tf.Variable(np.arange(3 * 200, dtype="float32").reshape(3, 200)),
        tall=tf.Variable(np.arange(200 * 2, dtype="int32").reshape(200, 2)),
        words=tf.Variable(["", "ä", "x" * 200]),
    )
    tf.train.Checkpoint(position=iter(tf.data.Dataset.range(3))).write(str(ROOT / "checkpoint" / "iterator"))
    checkpoint.save(str(ROOT / "checkpoint" / "whole"))
    policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=1000)
    options = tf.train.CheckpointOptions(experimental_sharding_callback=policy)
    checkpoint.save(str(ROOT / "checkpoint" / "sliced"), options)
    (ROOT / "checkpoint" / "checkpoint").unlink()
    values = np.arange(3 * 200, dtype="float32").reshape(3, 200)
    specs = ["3 200 -:0,150", "3 200 0,1:150,50", "3 200 1,2:150,50"]
    pieces = [values[:, :150], values[:1, 150:], values[1:, 150:]]
    prefix = str(ROOT / "checkpoint" / "columns")
    tf.raw_ops.SaveV2(prefix=prefix, tensor_names=["wide"] * 3, shape_and_slices=specs, tensors=pieces)


save("base", model())
save("resaved", model())
save("reloaded", tf.saved_model.load(str(ROOT / "base")))
save("other_body", model(activation=tf.nn.tanh))
save("other_constant", model(scale=3.0))
save("other_weights", model(bias=0.5))
save("other_asset", model(words="a\nc\n"))
save("other_signature", model(), key="predict")
save_tf1("v1", tf.nn.relu, 1.0)
save_tf1("v1_other_weights", tf.nn.relu, 3.0)
save_tf1("v1_other_program", tf.nn.tanh, 1.0)
save_checkpoints()

expected = {}
for file in sorted(ROOT.glob("*/saved_model.pb")):
    hashes = FingerprintDef.FromString(fingerprinting.CreateFingerprintDef(str(file.parent)))
    expected[file.parent.name] = {f.name: str(getattr(hashes, f.name)) for f in hashes.DESCRIPTOR.fields[:5]}
(ROOT / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")

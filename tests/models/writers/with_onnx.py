"""Writes the ONNX fixtures. Needs `onnx`. Copy the `onnx` folder that it writes to ../data."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

ROOT = Path("onnx")
ROOT.mkdir(exist_ok=True)


def tensor(name, array, raw):
    if raw:
        return numpy_helper.from_array(array, name)
    return helper.make_tensor(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape, array)


def value(name):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 3])


def branch(op, inner, raw):
    node = helper.make_node(op, ["h", "inner"], ["out"])
    weights = [tensor("inner", np.full(3, inner, "float32"), raw)]
    return helper.make_graph([node], "branch", [], [value("out")], weights)


def model(raw=True, op="Add", inner=1.0, name="first"):
    arrays = {
        "w": np.arange(9, dtype="float32").reshape(3, 3),
        "steps": np.array([-1, 300, 2**40]),
        "small": np.array([-3, 100], "int8"),
        "half": np.array([0.5, -2], "float16"),
        "flag": np.array(True),
    }
    branches = {"then_branch": branch(op, inner, raw), "else_branch": branch("Sub", 2.0, raw)}
    nodes = [
        helper.make_node("Constant", [], ["c"], value=tensor("", np.ones(3, "float32"), raw)),
        helper.make_node("Gemm", ["x", "w", "c"], ["h"], name=name),
        helper.make_node("If", ["flag"], ["y"], **branches),
    ]
    weights = [tensor(key, array, raw) for key, array in arrays.items()]
    weights.append(helper.make_tensor("words", TensorProto.STRING, [2], [b"a", b"bc"]))
    graph = helper.make_graph(nodes, name, [value("x")], [value("y")], weights)
    made = helper.make_model(graph, producer_name=name, doc_string=name)
    onnx.checker.check_model(made)
    return made


onnx.save(model(), ROOT / "base.onnx")
onnx.save(model(raw=False, name="second"), ROOT / "typed.onnx")
onnx.save(model(op="Mul"), ROOT / "other_subgraph.onnx")
onnx.save(model(inner=5.0), ROOT / "other_weights.onnx")
external = {"location": "external.data", "size_threshold": 0, "convert_attribute": True}
onnx.save(model(), ROOT / "external.onnx", save_as_external_data=True, **external)

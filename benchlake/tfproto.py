"""As much of TensorFlow's protobuf schema as benchlake reads, and C++ protobuf's canonical bytes.

    graph = parse("Graph", data, file)
    for node in graph.node:
        attrs = as_dict(node.attr)          # {b"output_types": Attr, ...}
    canonical(graph)

Text fields are `bytes`. A map is a repeated message with `key` and `value`, because Python's protobuf
orders real maps differently from C++ (`x_1` before `x`). Messages with no map beneath them stay bytes,
to be parsed on demand (`Shape`, `Tensor`). Every number up to a message's last is declared, since
protobuf moves unknown fields to the end; those that the schema leaves out are repeated bytes.
"""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from benchlake.errors import InputError

Message = Any

# "number name type". `*T` is repeated, `[T]` packed, and `{K:V}` a map.
_SCHEMA = {
    "SavedModel": "1 schema_version int64, 2 meta_graphs *MetaGraph",
    "MetaGraph": "1 info MetaInfo, 2 graph Graph, 4 collections {bytes:bytes}, "
    "5 signatures {bytes:Signature}, 6 assets *AssetFile, 7 object_graph ObjectGraph",
    "MetaInfo": "2 ops OpList, 4 tags *bytes, 5 tensorflow_version bytes, 7 stripped_default_attrs int64, "
    "8 function_aliases {bytes:bytes}",
    "OpList": "1 op *Op",
    "Op": "1 name bytes, 2 input_arg *bytes, 3 output_arg *bytes, 4 attr *OpAttr, 16 is_aggregate int64, "
    "17 is_stateful int64, 18 is_commutative int64, 19 allows_uninitialized int64, 21 is_distributed int64",
    "OpAttr": "1 name bytes, 3 default_value Attr, 5 has_minimum int64, 6 minimum int64, 7 allowed Attr",
    "Attr": "1 list AttrList, 2 s bytes, 3 i int64, 4 f fixed32, 5 b int64, 6 type int64, 7 shape bytes, "
    "8 tensor bytes, 10 func Func",
    "AttrList": "2 s *bytes, 3 i [int64], 6 type [int64], 7 shape *bytes, 9 func *Func",
    "Func": "1 name bytes, 2 attr {bytes:Attr}",
    "Graph": "1 node *Node, 2 library Library, 3 version int64, 4 versions bytes, 5 debug_info DebugInfo",
    "Node": "1 name bytes, 2 op bytes, 3 input *bytes, 4 device bytes, 5 attr {bytes:Attr}, "
    "7 experimental_type bytes",
    "Library": "1 function *Function, 3 registered_gradients *bytes",
    "Function": "1 signature Op, 3 node *Node, 4 ret {bytes:bytes}, 5 attr {bytes:Attr}, "
    "6 control_ret {bytes:bytes}, 7 arg_attr {uint64:ArgAttrs}, 8 resource_arg_id {uint64:uint64}",
    "ArgAttrs": "1 attr {bytes:Attr}",
    "DebugInfo": "2 traces {bytes:bytes}, 4 frames_by_id {fixed64:bytes}, 5 trace_ids {bytes:fixed64}, "
    "6 traces_by_id {fixed64:bytes}",
    "Signature": "1 inputs {bytes:TensorInfo}, 2 outputs {bytes:TensorInfo}, 3 method_name bytes, "
    "4 defaults {bytes:bytes}",
    "AssetFile": "1 tensor_info TensorInfo, 2 filename bytes",
    "TensorInfo": "1 name bytes, 2 dtype int64, 3 shape bytes, 4 sparse bytes, 5 composite Composite",
    "Composite": "1 type_spec TypeSpec, 2 components *TensorInfo",
    "TypeSpec": "1 type_class int64, 2 state Value, 4 flat_components int64",
    "Value": "11 float64 fixed64, 12 zigzag uint64, 14 boolean int64, 32 dtype int64, 34 type_spec TypeSpec, "
    "51 list Seq, 52 tuple Seq, 53 dict Dict, 54 named_tuple NamedTuple, 56 numpy bytes",
    "Seq": "1 values *Value",
    "Dict": "1 fields {bytes:Value}",
    "NamedTuple": "2 values *Pair",
    "Pair": "2 value Value",
    "ObjectGraph": "1 nodes *Object, 2 concrete_functions {bytes:Concrete}",
    "Object": "1 children *bytes, 6 function SavedFunction, 7 variable bytes, 8 bare_function BareFunction, "
    "9 constant bytes, 11 saveables {bytes:bytes}, 16 registered_saver bytes",
    "SavedFunction": "1 concrete_functions *bytes, 2 spec Spec",
    "BareFunction": "1 concrete_function bytes, 3 positional int64, 4 spec Spec",
    "Spec": "1 arguments Value, 2 is_method int64, 5 input_signature Value, 6 jit_compile int64",
    "Concrete": "2 bound_inputs [int64], 3 input_signature Value, 4 output_signature Value",
    # Parsed on demand, from the bytes above or from other files.
    "Shape": "2 dim *Dim, 3 unknown_rank int64",
    "Dim": "1 size int64",
    "Tensor": "1 dtype int64, 2 shape Shape, 4 content bytes, 8 strings *bytes",
    "Arg": "1 name bytes, 3 type int64",
    "Reference": "1 node_id int64, 2 local_name bytes",
    "Strings": "1 first *bytes, 2 second *bytes, 3 third *bytes, 5 fifth *bytes",
    "Version": "1 producer int64",
    "Fingerprint": "1 saved_model_checksum uint64, 2 graph_def_program_hash uint64, "
    "3 signature_def_hash uint64, 4 saved_object_graph_hash uint64, 5 checkpoint_hash uint64, "
    "6 version Version, 7 uuid bytes",
    "BundleHeader": "1 shards int64, 2 big_endian int64",
    "BundleEntry": "1 dtype int64, 2 shape Shape, 3 shard int64, 4 offset int64, 5 size int64, "
    "6 crc fixed32, 7 slices *Slice",
    "Slice": "1 extent *Extent",
    "Extent": "1 start int64, 2 length int64",
}
_SCALARS = ("bytes", "int64", "uint64", "fixed32", "fixed64")
_Field = descriptor_pb2.FieldDescriptorProto

_DTYPES = (
    "invalid float32 float64 int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8 qint32 bfloat16 "
    "qint16 quint16 uint16 complex128 float16 resource variant uint32 uint64 float8_e5m2 float8_e4m3fn "
    "float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz int4 uint4 int2 uint2 float4_e2m1fn"
)
DTYPES = dict(enumerate(_DTYPES.split()))
"""TensorFlow's DataType numbers, by the names of its Python dtypes."""


def new(kind: str, **fields: Any) -> Message:
    return _class(kind)(**fields)


def parse(kind: str, data: bytes, file: str = "", place: str = "") -> Message:
    try:
        return _class(kind).FromString(data)
    except DecodeError as error:
        cause = f"not a valid {kind} protobuf: truncated, corrupt, or nested more than 100 deep"
        raise InputError(file, cause, place) from error


def as_dict(entries: Any) -> dict[Any, Any]:
    """A map field as a dict; message values can be edited in place."""
    return {entry.key: entry.value for entry in entries}


def canonical(message: Message) -> bytes:
    """What C++ protobuf writes in its deterministic mode. Sorts the maps of `message` in place."""
    sort_maps(message)
    data: bytes = message.SerializeToString()
    return data


def sort_maps(message: Message) -> None:
    """After this, `message` and each of its parts serialise canonically."""
    _sort_maps(message, message.DESCRIPTOR.name)


def _sort_maps(message: Message, kind: str) -> None:
    for name, form, child in _nested_fields(kind):
        if form == "map":
            _sort_entries(getattr(message, name), child)
        elif form == "repeated":
            for item in getattr(message, name):
                _sort_maps(item, child)
        elif message.HasField(name):
            _sort_maps(getattr(message, name), child)


def _sort_entries(entries: Any, kind: str) -> None:
    keys = []
    for entry in entries:
        key, value = entry.key, entry.value
        keys.append(key)
        # C++ writes key and value even when they are zero or empty.
        if not key:
            entry.key = key
        if kind in _SCALARS:
            entry.value = value
        elif not entry.HasField("value"):
            value.SetInParent()
        elif kind != "Attr" or value.HasField("func") or value.list.func:  # most of a graph is plain attrs
            _sort_maps(value, kind)
    if len(set(keys)) < len(keys):
        last = {key: index for index, key in enumerate(keys)}
        kept = [entries[index].SerializeToString() for index in last.values()]
        del entries[:]
        for data in kept:
            entries.add().MergeFromString(data)
    if keys != sorted(keys):
        entries.sort(key=lambda entry: entry.key)


def _fields(kind: str) -> dict[int, tuple[str, str]]:
    triples = (text.split() for text in _SCHEMA[kind].split(","))
    return {int(number): (name, form) for number, name, form in triples}


@cache
def _nested_fields(kind: str) -> list[tuple[str, str, str]]:
    """The fields that are maps or may hold one: name, form, and the kind of their values."""
    found = []
    for name, form in _fields(kind).values():
        if form[0] == "{":
            found.append((name, "map", form[1:-1].split(":")[1]))
        elif form.lstrip("*") in _SCHEMA:
            found.append((name, "repeated" if form[0] == "*" else "single", form.lstrip("*")))
    return found


def _declare(file: Any, message: Any, number: int, name: str, form: str) -> None:
    label = _Field.LABEL_REPEATED if form[0] in "*[{" else _Field.LABEL_OPTIONAL
    field = message.field.add(name=name, number=number, label=label)
    kind = form.strip("*[]")
    if form[0] == "[":
        field.options.packed = True
    elif form[0] == "{":
        kind = f"{message.name}_{name}"
        entry = file.message_type.add(name=kind)
        key, value = form[1:-1].split(":")
        _declare(file, entry, 1, "key", key)
        _declare(file, entry, 2, "value", value)
    if kind in _SCALARS:
        field.type = getattr(_Field, f"TYPE_{kind.upper()}")
    else:
        field.type, field.type_name = _Field.TYPE_MESSAGE, f".tf.{kind}"


@cache
def _pool() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="tf.proto", package="tf", syntax="proto2")
    for kind in _SCHEMA:
        message, fields = file.message_type.add(name=kind), _fields(kind)
        for number in range(1, max(fields) + 1):
            _declare(file, message, number, *fields.get(number, (f"field{number}", "*bytes")))
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


@cache
def _class(kind: str) -> Any:
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"tf.{kind}"))

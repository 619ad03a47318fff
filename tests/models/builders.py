"""Model files made by hand, for what no real writer produces."""

import json
import zipfile


def safetensors(path, **tensors):
    header, at = {}, 0
    for name, data in tensors.items():
        header[name] = {"dtype": "U8", "shape": [len(data)], "data_offsets": [at, at + len(data)]}
        at += len(data)
    return with_header(path, json.dumps(header).encode(), b"".join(tensors.values()))


def with_header(path, header, data=b""):
    path.write_bytes(len(header).to_bytes(8, "little") + header + data)
    return path


def torch_zip(path, pickle, **storages):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", pickle)
        for key, data in storages.items():
            archive.writestr(f"archive/data/{key}", data)
    return path


def pickled_view(shape, strides, offset=0):
    """A uint8 tensor on the storage `s`."""

    def numbers(values):
        return b"(" + b"".join(b"I%d\n" % value for value in values) + b"t"

    storage = b"(Vstorage\nctorch\nByteStorage\nVs\nVcpu\nI1\ntQ"
    arguments = storage + b"I%d\n" % offset + numbers(shape) + numbers(strides)
    return b"}Vt\nctorch._utils\n_rebuild_tensor\n(" + arguments + b"tRs."


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, data):
    return varint(number << 3 | 2) + varint(len(data)) + data


def flip(path, marker):
    """Change one bit of the last place where `marker` is stored."""
    data = bytearray(path.read_bytes())
    data[data.rindex(marker)] ^= 1
    path.write_bytes(data)

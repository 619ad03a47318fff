import json
import subprocess
import sys

from benchlake.metrics.catalogue import reset
from benchlake.metrics.forms import HASHES
from benchlake.tables.models import FINGERPRINTS
from tests.models.builders import flip, safetensors


def test_json_is_a_list_of_rows_with_hashes_as_text(cli, data):
    rows = cli("fingerprint", "--json", data / "tensorflow/base", data / "onnx/base.onnx").json
    assert [list(row) for row in rows] == [FINGERPRINTS.schema.names] * 2
    assert all(rows[0][name].isdecimal() for name in HASHES)
    assert rows[1]["singleprint"] is None


def test_tensorflows_forms(cli, data):
    path = data / "tensorflow/base"
    (row,) = cli("fingerprint", "--json", path).json
    assert cli("fingerprint", "--singleprint", path).out == f"{path}:{row['singleprint']}\n"
    assert cli("fingerprint", "--tf-json", path).json == {name: int(row[name]) for name in HASHES}
    assert cli("fingerprint", "--tf-json", data / "onnx/base.onnx").status == 2


def test_text_shows_a_stale_file(cli, copy):
    copy("tensorflow/base")
    copy("tensorflow/other_weights/fingerprint.pb", "model/fingerprint.pb")
    shown = cli("fingerprint", "model", "--tensors").out
    assert "FOUND, stale" in shown and "checkpoint_hash." in shown and "float32[2, 2]" in shown


def test_diff_in_words(cli, copy):
    for name, fixture in (("a", "base"), ("b", "resaved"), ("c", "other_weights")):
        copy(f"tensorflow/{fixture}", name)
    assert cli("fingerprint", "--diff", "a", "b").out.startswith("a and b are the same model.")
    lines = cli("fingerprint", "--diff", "a", "c").out.splitlines()
    assert (
        lines[0] == "a and c are different models: weights differ (1 tensor: b/.ATTRIBUTES/VARIABLE_VALUE)."
    )
    assert lines[-1] == "Unchanged: program, signatures, assets."
    assert cli("fingerprint", "--diff", "--json", "a", "b").json["same"] is True
    assert cli("fingerprint", "--diff", "a").status == 2


def test_exit_status_when_all_or_some_models_fail(cli, copy):
    copy("tensorflow/base", "good")
    flip(copy("tensorflow/base", "bad") / "variables/variables.data-00000-of-00001", b"words")
    assert "Verified 1 model" in cli("fingerprint", "--verify", "good").out
    assert cli("fingerprint", "--verify", "bad").status == 2
    both = cli("fingerprint", "--verify", "--json", "bad", "good")
    assert (both.status, [row["path"] for row in both.json]) == (3, ["good"])
    assert "CRC-32C does not match" in both.err


def test_names_cannot_steer_the_terminal(cli, tmp_path):
    path = safetensors(tmp_path / "m.safetensors", **{"\x1b[2J\ud800": b"12"})
    assert "\\x1b[2J" in cli("fingerprint", "--tensors", path).out
    path.write_bytes(path.read_bytes()[:-1])
    assert "\\x1b[2J" in cli("fingerprint", path).err
    assert "\x1b" not in cli("fingerprint", "--diff", path, path).err


def test_read_metrics_go_to_a_snapshot(cli, data, tmp_path):
    reset()
    cli("fingerprint", data / "tensorflow/base", "--metrics", "snapshots")
    (file,) = (tmp_path / "snapshots").iterdir()
    assert "saved_model/read/count" in [cell["name"] for cell in json.loads(file.read_text())["cells"]]


def test_the_command_imports_nothing_heavy(data):
    script = "import sys, atexit, benchlake.cli as c; atexit.register(lambda: print(*sys.modules)); c.main()"
    command = [sys.executable, "-c", script, "fingerprint", data / "tensorflow/base", data / "gguf/base.gguf"]
    modules = set(subprocess.check_output(command, text=True).splitlines()[-1].split())
    assert "farmhash" in modules
    assert not modules & {"pandas", "pyarrow", "prefect", "numpy", "tensorflow", "benchlake.config"}
    assert "kingfisher_sdk" not in modules


def test_bare_weights_without_the_cache_load_only_what_hashes_them(tmp_path):
    script = "import sys, atexit, benchlake.cli as c; atexit.register(lambda: print(*sys.modules)); c.main()"
    arguments = ["fingerprint", "--json", "--no-cache", safetensors(tmp_path / "m", a=b"1")]
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert not set(printed.splitlines()[-1].split()) & {"msgspec", "google_crc32c", "benchlake.secrets"}

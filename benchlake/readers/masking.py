"""Takes the secrets out of an input before it is read or kept, however it is packed or encoded.

An input without any stays as it is, byte for byte. One that is masked reads the same when it is read again.
"""

import io
import json
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from benchlake.config.reading import ReadSettings
from benchlake.environment.software import is_recorded
from benchlake.errors import InputError
from benchlake.plumbing.text import unicode_form
from benchlake.readers.inputs import archives
from benchlake.readers.inputs.loading import Bundle
from benchlake.results import Measure, Result
from benchlake.secrets.masker import ANY_MASK, MASK, Masker, numbered

_TEXT = rb'"(?:[^"\\]|\\.)*+"'
_ENVIRONMENT = re.compile(rb'"env"\s*:\s*\[(?:\s*' + _TEXT + rb"\s*,?)*+")
_VARIABLE = re.compile(rb'"([^"=\\]*)=(?:[^"\\]|\\.)*+"')
_MAGIC_BYTES = 10


def masked(bundle: Bundle, settings: ReadSettings) -> Bundle:
    """Raises InputError for an input that cannot be unpacked, and so must not be kept."""
    if bundle.is_masked:
        return bundle
    cleaner = _Cleaner(archives.Budget(bundle.name, bundle.size, settings))
    if bundle.folder:
        files = cleaner.members(bundle.name, bundle.files, depth=0)
    else:
        files = {name: cleaner.file(bundle.name, data, depth=0) for name, data in bundle.files.items()}
    return replace(bundle, files=files, is_masked=True)


class _Cleaner:
    def __init__(self, budget: archives.Budget) -> None:
        self._budget, self._masker = budget, Masker()

    def file(self, name: str, data: bytes, depth: int) -> bytes:
        plain = archives.decompress(name, data, self._budget)
        if archives.is_archive(plain):
            clean = self._archive(name, plain, depth + 1)
        else:
            clean = self._parquet(name, plain) if plain.startswith(b"PAR1") else self._text(name, plain)
        if clean == plain:
            return data
        import gzip

        return gzip.compress(clean, 1, mtime=0) if archives.is_packed(data) else clean

    def members(self, name: str, files: dict[str, bytes], depth: int) -> dict[str, bytes]:
        clean = {}
        for inner, data in files.items():
            try:
                clean[inner] = self.file(f"{name}/{inner}", data, depth)
            except archives.OverLimit:
                raise
            except InputError:  # it stays damaged, and the others can still be read
                clean[inner] = data[:_MAGIC_BYTES]
        return clean

    def _archive(self, name: str, data: bytes, depth: int) -> bytes:
        import tarfile

        files, faults = archives.members(name, data, self._budget, depth)
        clean = self.members(name, files, depth)
        if clean == files and not (faults and self._masker.mask(data) != data):
            return data
        if faults:  # packed anew, it would seem whole
            raise faults[0]
        packed = io.BytesIO()
        with tarfile.TarFile(fileobj=packed, mode="w") as archive:
            for inner, content in clean.items():
                member = tarfile.TarInfo(inner)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return packed.getvalue()

    def _text(self, name: str, data: bytes) -> bytes:
        form = unicode_form(data)
        if form == "utf-8":
            return self._masker.mask(_ENVIRONMENT.sub(_without_values, data))
        text = data.decode(form, "replace").encode()
        clean = self._masker.mask(_ENVIRONMENT.sub(_without_values, text))
        if clean == text:
            return data
        try:
            data.decode(form)
        except UnicodeError as error:
            raise InputError(name, f"damaged or cut-off {form.upper()} text") from error
        return clean.decode().encode(form)

    def _parquet(self, name: str, data: bytes) -> bytes:
        import pyarrow as pa
        import pyarrow.parquet as pq

        from benchlake.readers.formats.table.parquet import check_size

        mask = self._masker.mask
        try:
            file = pq.ParquetFile(pa.BufferReader(data))
            check_size(file.metadata, self._budget.open(name, data))
            table = stored = file.read()
            for at, column in enumerate(stored.columns):
                if pa.types.is_primitive(column.type):
                    continue
                distinct = column if pa.types.is_nested(column.type) else column.unique()
                texts = json.dumps(distinct.to_pylist(), default=str).encode()
                if mask(texts) != texts:
                    cells = [_with_texts(cell, mask) for cell in column.to_pylist()]
                    table = table.set_column(at, table.field(at), pa.array(cells, column.type))
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(name, f"the Parquet file is damaged or cut short ({error!s:.200})") from error
        notes = b"\n".join(b"=".join(pair) for pair in (stored.schema.metadata or {}).items())
        if table is stored and mask(notes) == notes:
            return data
        pq.write_table(table.replace_schema_metadata(), packed := io.BytesIO())
        return packed.getvalue()


def _without_values(environment: re.Match[bytes]) -> bytes:
    """A copy of the whole environment, as nccl-tests makes, holds secrets under names that nobody knows."""

    def blank(entry: re.Match[bytes]) -> bytes:
        return entry[0] if is_recorded(entry[1].decode("latin-1")) else b'"%s="' % entry[1]

    return _VARIABLE.sub(blank, environment[0])


def _with_texts(value: Any, change: Callable[[bytes], bytes]) -> Any:
    if isinstance(value, str):
        return change(value.encode()).decode()
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_with_texts(item, change) for item in value)
    return change(value) if isinstance(value, bytes) else value


def unnumbered(result: Result) -> Result:
    """A mask's number depends on the rest of the file. Only names that would else be one keep numbers,
    which count them in the file's order."""
    measures, alike = list(result.samples.measures), defaultdict(list)
    for at, measure in enumerate(measures):
        if MASK in measure[0] or MASK in measure[2] or (measure[1] and MASK in repr(measure[1])):
            alike[_with_masks(measure, MASK)[:3]].append(at)
    for group in alike.values():
        for number, at in enumerate(group, 1):
            measures[at] = _with_masks(measures[at], numbered(number) if len(group) > 1 else MASK)
    result.samples = replace(result.samples, measures=measures)
    for facts in (result.environment, result.config, result.info):
        facts.update({name: ANY_MASK.sub(MASK, value) for name, value in facts.items()})
    return result


def _with_masks(measure: Measure, mask: str) -> Measure:
    benchmark, metric = (ANY_MASK.sub(mask, text) for text in (measure.benchmark, measure.metric))
    params = tuple((name, ANY_MASK.sub(mask, value)) for name, value in measure.params)
    return measure._replace(benchmark=benchmark, params=params, metric=metric)

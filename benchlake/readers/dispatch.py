"""From bytes to results: unpack, find the reader, and turn every fault into an InputError."""

import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import itemgetter
from typing import Any, NoReturn

from benchlake.config.reading import ReadSettings
from benchlake.errors import BenchlakeError, InputError, UnknownFormat
from benchlake.plumbing.garbage import no_collector
from benchlake.readers import memory
from benchlake.readers.inputs import archives, jobs, layout
from benchlake.readers.inputs.loading import Bundle
from benchlake.readers.masking import masked, unnumbered
from benchlake.readers.outputs import with_outputs
from benchlake.readers.parsing.document import Document, Folder
from benchlake.readers.parsing.shapes import BadContent
from benchlake.readers.registry import file_readers, installed_readers, reader_of
from benchlake.results import Problem, Result, SampleBuilder, Samples

_BLANK = re.compile(rb"(?:\xef\xbb\xbf|\0*\xfe\xff|\xff\xfe)?[\s\0]*+")
_JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
_RESULT_ENDINGS = (*_JSON_ENDINGS, ".csv", ".tsv", ".parquet", ".zip", ".tar", ".tgz", ".gz", ".zst")


class PartlyRead(InputError):
    """Some members of an archive are bad. `results` holds those of the good ones."""

    results: Sequence[Result] = ()


def salvage(error: InputError) -> list[Result]:
    """The results that were read in spite of `error`."""
    return list(error.results) if isinstance(error, PartlyRead) else []


def read(bundle: Bundle, settings: ReadSettings) -> list[Result]:
    """The results in an input: at least one, and free of secrets. Raises only InputError."""
    bundle = without_secrets(bundle, settings)
    budget = archives.Budget(bundle.name, bundle.size, settings)
    limit = memory.limited(bundle.name, settings.max_memory_mb)
    with no_collector(), _blaming(bundle.name, "the input"), limit:
        memory.keep(2 * bundle.size)  # and its copy for `raw/`
        return _read_bundle(bundle, budget, depth=0)


def without_secrets(bundle: Bundle, settings: ReadSettings) -> Bundle:
    """The input as it may be kept. Raises only InputError."""
    with _blaming(bundle.name, "the input"), memory.limited(bundle.name, settings.max_memory_mb):
        return masked(bundle, settings)


@contextmanager
def _blaming(file: str, what: str) -> Iterator[None]:
    """Whatever goes wrong fails this file alone. What no reader foresaw is also logged, for tests to see."""
    try:
        yield
    except InputError:
        raise
    except (BenchlakeError, BadContent) as error:
        raise InputError(file, f"in {what}, {str(error)[:300]}", getattr(error, "place", "")) from error
    except MemoryError as error:
        raise InputError(file, "too large for this machine's memory") from error
    except Exception as error:
        import logging  # here, so that the quick commands need not load it

        logging.getLogger(__name__).debug("Unplanned exception in %s", what, exc_info=True)
        raise InputError(file, f"in {what}, {type(error).__name__}: {str(error)[:300]}") from error


def _read_bundle(bundle: Bundle, budget: archives.Budget, depth: int) -> list[Result]:
    if bundle.folder:
        if not (reader := layout.folder_reader(bundle.files) or jobs.job_reader(bundle.files)):
            raise InputError(bundle.name, "the folder holds no result")
        top = bundle.name.rstrip("/")
        files = {layout.plain_name(n): budget.open(f"{top}/{n}", data) for n, data in bundle.files.items()}
        return _run(reader, reader.read_folder, Folder(bundle.name, files, budget.settings))
    main, *companions = bundle.files
    document = budget.open(bundle.name, bundle.files[main])
    if archives.is_archive(document.data):
        return _read_archive(document.name, document.data, budget, depth + 1)
    for path in companions:
        name = posixpath.basename(path)
        document.companions[layout.plain_name(name)] = budget.open(
            f"{bundle.name}/../{name}", bundle.files[path]
        )
    return _read_document(document)


def _read_archive(name: str, data: bytes, budget: archives.Budget, depth: int) -> list[Result]:
    members, faults = archives.members(name, data, budget, depth)
    if "xl/workbook.xml" in members or "content.xml" in members:
        raise UnknownFormat(name, "an office document; save the sheet as CSV")
    results: list[Result] = []
    for bundle in _bundles(name, members, budget):
        try:
            results += _read_bundle(bundle, budget, depth)
        except UnknownFormat:
            continue
        except archives.OverLimit:
            raise
        except InputError as error:
            results += salvage(error)
            faults.append(error)
        finally:
            memory.give_back()
    if faults:
        raise _summed_up(faults, results)
    if not results:
        raise UnknownFormat(name, "the archive holds no result in a known format")
    return results


def _bundles(archive: str, members: dict[str, bytes], budget: archives.Budget) -> Iterator[Bundle]:
    folders, files = layout.arrange(members)
    inputs = {name: jobs.describing_file(name, name in folders) for name in (*folders, *files)}
    for job in jobs.find_jobs(inputs, lambda name: budget.open(name, members.get(name, b""))):
        paths = [f"{part}/{name}".rstrip("/") for part in job.inputs for name in folders.pop(part, [""])]
        files = sorted(set(files) - set(paths))
        inside = {posixpath.relpath(path, job.folder or "."): members[path] for path in paths}
        yield Bundle(f"{archive}/{job.folder}".rstrip("/"), inside, folder=True)
    for folder, wanted in sorted(folders.items()):
        inside = {name: members[posixpath.join(folder, name)] for name in wanted}
        yield Bundle(f"{archive}/{folder}".rstrip("/"), inside, folder=True)
    for file in files:
        names = [file, *(layout.beside(file, companion) for companion in layout.COMPANIONS)]
        yield Bundle(f"{archive}/{file}", {name: members[name] for name in names if name in members}, False)


def _summed_up(faults: list[InputError], results: list[Result]) -> InputError:
    first = faults[0]
    more = "".join(f"; also {fault}" for fault in faults[1:4])
    more += f"; and {len(faults) - 4} more" if len(faults) > 4 else ""
    if not results:
        return InputError(first.file, first.cause + more, first.place)
    error = PartlyRead(first.file, first.cause + more, first.place)
    error.results = results
    return error


def _run(reader: Any, reading: Callable[[Any], list[Result]], source: Document | Folder) -> list[Result]:
    with _blaming(source.name, f"the {reader.FORMAT} result"):
        results = [with_outputs(unnumbered(_tidied(one))) for one in reading(source) if _says_something(one)]
    if not results:
        raise InputError(source.name, f"it looks like {reader.FORMAT} output, but holds no measurements")
    return results


def _tidied(result: Result) -> Result:
    cells = sum(len(column) for columns in result.tables.values() for column in columns.values())
    memory.keep(memory.RESULT + len(result.problems) * memory.PROBLEM + cells * memory.WORD)
    memory.check_judging(len(result.samples.measures))
    problems = (Problem(kind, str(name), str(message)) for kind, name, message in result.problems)
    result.problems = list(dict.fromkeys(problems))
    names = " ".join(map(itemgetter(0), result.samples.measures))
    if not unicodedata.is_normalized("NFC", names):
        result.samples = _composed(result.samples)
    facts = (result.labels, result.environment, result.config, result.info)
    texts = [names, result.host or "", *(text for some in facts for pair in some.items() for text in pair)]
    for params in set(map(itemgetter(1), result.samples.measures)):
        texts += (text for pair in params for text in pair)
    try:
        "".join(texts).encode()
    except UnicodeError as error:
        raise BadContent("a text holds half of a surrogate pair, which cannot be stored") from error
    return result


def _composed(samples: Samples) -> Samples:
    """macOS may write é as e and an accent; that is the same benchmark."""
    builder = SampleBuilder()
    for index, (name, params, metric, unit, better, aggregated) in enumerate(samples.measures):
        name = unicodedata.normalize("NFC", name)
        builder.add(name, metric, samples.of(index), unit, better, dict(params), aggregated)
    return builder.build()


def _says_something(result: Result) -> bool:
    failed = any(problem.kind != "warning" for problem in result.problems)
    return bool(result.samples.measures or result.tables or failed)


def _read_document(document: Document) -> list[Result]:
    if _BLANK.fullmatch(document.data):
        looks_like_result = document.name.lower().endswith(_RESULT_ENDINGS)
        raise (InputError if looks_like_result else UnknownFormat)(document.name, "the file is empty")
    if document.settings.format or document.data.startswith(b"PAR1"):
        reader = reader_of(document.settings.format or "parquet", document.name)
        if not hasattr(reader, "read"):
            raise UnknownFormat(document.name, f"not part of a {reader.FORMAT} folder")
        return _run(reader, reader.read, document)
    reader = _recognising(document) or _refuse(document)
    return _run(reader, reader.read, document) + _other_tools(document, reader)


def _recognising(document: Document) -> Any:
    for reader in file_readers():
        # What a reader cannot even look at is not its format.
        with suppress(InputError), _blaming(document.name, f"the test for {reader.FORMAT}"):
            if reader.recognise(document):
                return reader
    return None


def _other_tools(document: Document, first: Any) -> list[Result]:
    """JSON documents of other tools in the same file."""
    parsed = vars(document).get("_json")
    if not isinstance(parsed, list) or len(parsed) < 2:
        return []
    others = (r for r in file_readers() if r is not first and hasattr(r, "fits"))
    return [result for r in others if any(map(r.fits, parsed)) for result in _run(r, r.read, document)]


def _refuse(document: Document) -> NoReturn:
    """Nothing recognises it. Tells a broken result, which is a failure, from some other file."""
    is_json = layout.plain_name(document.name).lower().endswith(_JSON_ENDINGS)
    try:
        binary = "\0" in document.text[:4096]
    except InputError:
        legible = Document(document.name, document.data.decode("ascii", "ignore").replace("\0", "").encode())
        if is_json or _recognising(legible):
            raise
        binary = True
    if is_json and not document.json_documents and document.text.strip() not in ("{}", "[]"):
        raise document.error(f"not JSON: it starts with {document.text.lstrip()[:30]!r}", "line 1")
    if document.name.lower().endswith(".parquet"):
        raise document.error("not a Parquet file: its first bytes are wrong")
    cause = "not text in a known encoding" if binary else "not a result in a known format"
    hint = "" if binary else "; for a plain table, list its columns of numbers in read.columns.values"
    if document.name.lower().endswith(".md"):
        hint = '; to read the tables of this Markdown page, set read.format = "markdown"'
    raise UnknownFormat(document.name, "; ".join([cause + hint, *installed_readers()[1]]))

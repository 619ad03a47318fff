"""`benchlake fingerprint`."""

from typing import Annotated, Any

import typer

from benchlake.cli.common import BAD_INPUT, PARTIAL, Common, print_json, warn
from benchlake.errors import InputError, UsageError


def command(
    common: Common,
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Model files, checkpoint prefixes, or folders to search."),
    ],
    diff: Annotated[bool, typer.Option("--diff", help="Say what differs between two models.")] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Read everything afresh, and check the stored checksums.")
    ] = False,
    tensors: Annotated[bool, typer.Option("--tensors", help="List every tensor.")] = False,
    singleprint: Annotated[
        bool, typer.Option("--singleprint", help="Print path:singleprint for each SavedModel.")
    ] = False,
    tf_json: Annotated[
        bool, typer.Option("--tf-json", help="Print each SavedModel's hashes in TensorFlow's JSON form.")
    ] = False,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Also hash files that have not changed.")
    ] = False,
    metrics_folder: Annotated[
        str, typer.Option("--metrics", metavar="FOLDER", help="Write a snapshot of the read metrics here.")
    ] = "",
) -> int:
    """Fingerprint SavedModels, TensorFlow checkpoints, safetensors, PyTorch files and ONNX models."""
    from benchlake import metrics, models
    from benchlake.models.rows import read_all

    if (singleprint or tf_json) and sum((singleprint, tf_json, diff, common.json)) > 1:
        raise UsageError("--singleprint and --tf-json go with neither each other, --diff nor --json")
    if diff and len(paths) != 2:
        raise UsageError(f"--diff takes two models, not {len(paths)}")
    cache, errors = not (no_cache or verify), list[InputError]()
    if diff:
        rows = [models.fingerprint(path, verify=verify, cache=cache) for path in paths]
        _show_diff(common, *rows, everything=tensors)
    else:
        rows, errors = read_all(paths, verify, cache)
        if singleprint or tf_json:
            errors += [
                InputError(r["path"], "only a SavedModel has these hashes") for r in rows if not r["found"]
            ]
            rows = [row for row in rows if row["found"]]
            for row in rows:
                joined = metrics.join_path_and_singleprint(row["path"], row["singleprint"])
                print(metrics.fingerprint_json(row) if tf_json else joined)
        else:
            _show(common, rows, tensors, verify)
    for error in errors:
        warn(_one_line(error))
    if metrics_folder:
        metrics.snapshot(metrics_folder)
    return 0 if not errors else PARTIAL if rows else BAD_INPUT


def _one_line(error: InputError) -> str:
    from benchlake.report.terminal import visible

    return visible(str(error))  # it quotes names from the file


def _show(common: Common, rows: list[dict[str, Any]], tensors: bool, verified: bool) -> None:
    if common.json:
        print_json(rows)
    elif rows:
        from benchlake.report.models import fingerprint_blocks, verified_blocks
        from benchlake.report.terminal import show

        show([*fingerprint_blocks(rows, tensors), *(verified_blocks(rows) if verified else ())])


def _show_diff(common: Common, before: dict[str, Any], after: dict[str, Any], everything: bool) -> None:
    from benchlake.models.differences import diff, in_words
    from benchlake.report.models import diff_blocks
    from benchlake.report.terminal import show

    differences = diff(before, after)
    if common.json:
        verdict = {"same": not differences, "summary": in_words(differences)}
        print_json({**verdict, "differences": [d._asdict() for d in differences], "models": [before, after]})
    else:
        show(diff_blocks(before, after, differences, limit=None if everything else 40))

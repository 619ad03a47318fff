from pathlib import Path
from typing import Annotated

import typer

from benchlake.cli.bisect import clean_exit_on_sigterm
from benchlake.cli.common import Common, warn
from benchlake.cli.options import text_option
from benchlake.errors import InputError, UsageError
from benchlake.tables.pipelines import EdgeLatency


def command(
    common: Common,
    target: Annotated[
        str,
        typer.Argument(
            help="module:function, file.py:function, a name in the config's pipelines, a saved profile to "
            "show, or a serialized GraphDef to rewrite. Default: the built-in pipeline.",
            show_default=False,
        ),
    ] = "",
    save: Annotated[
        str,
        text_option(
            "A .json file or a folder for `benchlake run` to collect; for a GraphDef, the new file.", "PATH"
        ),
    ] = "",
    name: Annotated[str, typer.Option(help="The pipeline's name in the lake.", show_default=False)] = "",
    elements: Annotated[int, typer.Option(min=0, help="Stop after this many elements; 0 is no limit.")] = 0,
    seconds: Annotated[
        float, typer.Option(min=0, help="Stop this long after the first element; 0 is no limit.")
    ] = 10.0,
    resolution: Annotated[
        float,
        typer.Option(min=0, max=1, help="Saved series count a shorter own time an element as this, in s."),
    ] = 50e-6,
) -> None:
    """Time every stage of an input pipeline, and name the slow one."""
    from benchlake.pipelines.blocks import pipeline_blocks

    is_file = Path(target).is_file() and not target.endswith(".py")
    if is_file and ".json" not in Path(target.lower()).suffixes:
        return _rewrite(common, target, save)
    if is_file and save:
        raise UsageError(f"{target} is saved already: `benchlake run` collects it as it is")
    if is_file:
        rows = _saved_rows(target)
    else:
        from benchlake.measure.builtin.profiling import run_profile

        with clean_exit_on_sigterm():
            loader = run_profile(common.load_config(), target, name, elements, seconds)
        rows = loader.rows()
    common.answer(rows, pipeline_blocks(rows, level=2))
    if save:
        warn(f"saved {loader.save(save, resolution=resolution)}")


def _saved_rows(file: str) -> list[EdgeLatency]:
    from benchlake.readers.formats import profile
    from benchlake.readers.parsing.document import Document

    results = profile.read(Document(file, Path(file).read_bytes()))
    rows = [row for result in results for row in result.rows("latencies")]
    if not rows:
        raise InputError(file, "it holds no pipeline's profile")
    return rows


def _rewrite(common: Common, file: str, save: str) -> None:
    from benchlake.pipelines import add_latency_to_graphdef
    from benchlake.pipelines.blocks import rewrite_blocks
    from benchlake.plumbing.atomic import write_whole
    from benchlake.render.terminal import visible

    rewritten = add_latency_to_graphdef(Path(file).read_bytes(), file)
    if not save:
        raise UsageError(f"{file} is a GraphDef: give --save FILE for the one with latency nodes")
    write_whole(Path(save), rewritten.graph)
    for warning in rewritten.warnings:
        warn(visible(warning))
    details = {"output": save, "tags": rewritten.tags, "warnings": rewritten.warnings}
    common.answer(details, rewrite_blocks(save, rewritten.tags))

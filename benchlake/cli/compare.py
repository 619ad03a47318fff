"""`benchlake compare`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from benchlake.cli.bisect import Build, SourceName, clean_exit_on_sigterm
from benchlake.cli.common import Common, gate_status, no_blas_threads, print_json, warn
from benchlake.cli.options import Accept, Format, OnlyMachine, OnlySuite, OnlyVariant
from benchlake.errors import UsageError

if TYPE_CHECKING:
    from benchlake.compare.request.answer import Answer
    from benchlake.config import Config
    from benchlake.judge.judgement import Judgement

_STEP_SUMMARY_ROWS = 100
"""For each verdict; GitHub drops a summary of more than 1 MiB."""


def command(
    common: Common,
    context: typer.Context,
    base: Annotated[str, typer.Argument(help="A file, folder, run id, commit or branch.", metavar="BASE")],
    rest: Annotated[
        list[str] | None,
        typer.Argument(
            help="The same, for what is judged. Or a benchmark, to run in the working tree and in its "
            "merge base with BASE. Default: the configured source.",
            metavar="[CANDIDATE | -- COMMAND...]",
        ),
    ] = None,
    build: Build = "",
    source: SourceName = "",
    format: Annotated[Format, typer.Option(help="How to print the result.")] = Format.table,
    fail_on_regression: Annotated[
        bool,
        typer.Option("--fail-on-regression", help="Exit with 1 on a regression, 2 if it cannot tell."),
    ] = False,
    min_change: Annotated[
        float | None,
        typer.Option(help="Ignore smaller differences; 0.03 is 3%.", metavar="FRACTION", show_default=False),
    ] = None,
    suite: OnlySuite = "",
    variant: OnlyVariant = "",
    machine: OnlyMachine = "",
    accept: Accept = None,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Pass though series that the base has are missing.")
    ] = False,
    ignore_param: Annotated[
        list[str] | None,
        typer.Option(help="Pair across this; may be repeated.", metavar="NAME", show_default=False),
    ] = None,
) -> int:
    """Compare the working tree with a commit, or two results, runs, commits or branches."""
    words = rest or []
    is_measuring = not words or context.obj[-len(words) - 1 :] == ["--", *words]
    if not is_measuring:
        no_blas_threads()
    from benchlake.compare.request.answer import compare_request
    from benchlake.judge.judgement import judge_answer
    from benchlake.render.step_summary import write_step_summary
    from benchlake.report.judged import answer_blocks

    config = common.load_config()
    if min_change is not None:
        if not 0 <= min_change < 1:
            raise UsageError(f"--min-change {min_change:g}: give a fraction from 0 to under 1; 0.03 is 3%")
        config = config.comparing(min_change=min_change)
    config = config.accepting(accept or []).ignoring(ignore_param or [])
    config = config.comparing(allow_missing=True) if allow_missing else config
    if is_measuring:
        answer = _measure(config, base, words, build, source)
    elif len(words) > 1 or build or source:
        raise UsageError(
            "to run a benchmark, put it last, after --: benchlake compare main -- python bench.py"
        )
    else:
        answer = compare_request(
            config, base, words[0], {"suite": suite, "variant": variant, "machine": machine}
        )
    judgement = judge_answer(answer, config.compare)
    if os.environ.get("GITHUB_STEP_SUMMARY"):
        write_step_summary(answer_blocks(answer, judgement, _STEP_SUMMARY_ROWS))
    try:
        _print(answer, judgement, Format.json if common.json else format)
        sys.stdout.flush()
    except BrokenPipeError:  # `| head` must not turn a failed gate into a pass
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return gate_status(judgement.gate) if fail_on_regression else 0


def _measure(config: "Config", base: str, words: list[str], build: str, source: str) -> "Answer":
    from benchlake.investigate.command import choose_source, with_build
    from benchlake.investigate.working_tree import compare_working_tree

    if not words and os.path.isfile(base):
        raise UsageError(f"give a second result to compare {base} with")
    with clean_exit_on_sigterm():
        return compare_working_tree(
            base, choose_source(config, source, words), with_build(config, build), warn
        )


def _print(answer: "Answer", judgement: "Judgement", format: Format) -> None:
    from benchlake.compare.verdicts import totals_of
    from benchlake.render.csv_output import write_csv
    from benchlake.render.markdown import to_markdown
    from benchlake.render.terminal import show, visible
    from benchlake.report.judged import answer_blocks

    rows, notes = answer.rows, answer.failures + answer.notes
    if format == Format.json:
        print_json({"rows": rows, "totals": totals_of(rows), "notes": notes, **judgement.to_json()})
    elif format == Format.csv:
        write_csv(sys.stdout, list(rows[0]) if rows else [], (list(row.values()) for row in rows))
        for note in notes:
            warn(visible(note))
    elif format == Format.markdown:
        print(to_markdown(answer_blocks(answer, judgement)), end="")
    else:
        show(answer_blocks(answer, judgement))

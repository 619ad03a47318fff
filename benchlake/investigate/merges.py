"""Follows what a merge changed into the branch that it brought."""

from collections.abc import Sequence

from benchlake.investigate.lab.folder import Session
from benchlake.investigate.search.breaks import Break
from benchlake.investigate.search.rounds import Revision, Unusable
from benchlake.investigate.search.steps import Search, Step
from benchlake.investigate.search.trials import Aim

Found = tuple[list[Step], list[Break]]


def into_branches(session: Session, steps: Sequence[Step], breaks: Sequence[Break] = ()) -> Found:
    """A merge stays the answer if no commit of its branch shows the same change."""
    findings: list[Step | Break] = [*steps, *breaks]
    steps, breaks = list(steps), list(breaks)
    for before, merge in dict.fromkeys(
        (one.before, one.after) for one in findings if len(one.candidates) == 1
    ):
        if len(session.repository.parents(merge.commit)) < 2:
            continue
        own = [one for one in steps if one.after == merge]
        broken = [one for one in breaks if one.after == merge]
        inner_steps, inner_breaks = _in_branch(session, before, merge, own, bool(broken))
        explained = {(one.contrast.series, one.contrast.sign) for one in inner_steps}
        own = [one for one in own if (one.contrast.series, one.contrast.sign) in explained]
        followed = {one.contrast.series for one in own}
        steps = [one for one in steps if one not in own]
        steps += [one for one in inner_steps if one.contrast.series in followed]
        last = {(one.kind, one.benchmark): one for one in inner_breaks}
        breaks = [last.get((one.kind, one.benchmark), one) if one in broken else one for one in breaks]
    return steps, breaks


def _in_branch(
    session: Session, before: Revision, merge: Revision, steps: list[Step], is_broken: bool
) -> Found:
    repository = session.repository
    chain = list(map(Revision, repository.branch_of(before.commit, merge.commit)))
    if len(chain) < 2:
        return [], []
    session.rounds.say(f"searching the branch that {merge.commit[:10]} merged")
    aims = {one.contrast.series: Aim.part_of(one.contrast.estimate.centre) for one in steps}
    try:
        follow = {one.series: aims[one.series] for one in session.trials.met(chain[0], chain[-1], aims)}
    except Unusable:
        follow = {}
    if is_broken and chain[0] not in session.rounds.seen:
        session.rounds.measure(chain[:1])
    search = Search(chain, session.trials, follow)
    search.run(with_breaks=is_broken)

    def is_own(one: Step | Break) -> bool:
        """Not what the branch took over from the line that it was merged into."""
        return not any(
            repository.holds(before.commit, other) for other in repository.parents(one.after.commit)[1:]
        )

    return into_branches(
        session, list(filter(is_own, search.steps)), list(filter(is_own, search.breaks.found()))
    )

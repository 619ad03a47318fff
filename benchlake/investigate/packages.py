"""Finds the Python package that made a change, by the same search over a chain of upgrades."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from benchlake.errors import BenchlakeError
from benchlake.investigate.lab.folder import Session
from benchlake.investigate.lab.pins import Packages, is_same_version, normal_name
from benchlake.investigate.profiles.profilers import take_profile
from benchlake.investigate.search.rounds import Revision, Unusable, check_time
from benchlake.investigate.search.steps import Search
from benchlake.investigate.search.trials import Aim, Contrast
from benchlake.measure.exclusive import measuring
from benchlake.measure.interleave import SeriesKey
from benchlake.plumbing.units import plural
from benchlake.render.changes import format_share
from benchlake.render.names import few
from benchlake.tables.investigations import PackageRow


@dataclass
class Upgrades:
    packages: list[PackageRow] = field(default_factory=list)
    """Those that made the change. Several that cannot run apart stand together."""
    contrast: Contrast | None = None
    """What the old versions of all differing packages do."""
    notes: list[str] = field(default_factory=list)


def find_packages(session: Session, commit: str, old: Packages, aims: Mapping[SeriesKey, Aim]) -> Upgrades:
    """Holds `commit` still, and takes its packages from the `old` versions to its own, one after another."""
    lab, found = session.lab, Upgrades()
    new = lab.packages(Revision(commit)) if old else {}
    differing = {name for name in old if not is_same_version(old[name], new.get(name, ""))} if new else set()
    if not differing or not (names := sorted(differing - lab.local_packages(Revision(commit)))):
        return found
    session.rounds.say(f"searching {plural(len(names), 'package')} whose versions differ")
    lacking = [name for name in names if not _can_have(session, Revision(commit, ((name, old[name]),)))]
    names = [name for name in names if name not in lacking]
    chain = [
        Revision(commit, tuple((name, old[name]) for name in names[at:])) for at in range(len(names) + 1)
    ]
    try:
        met = session.trials.met(chain[0], chain[-1], aims) if names else []
    except Unusable as error:
        met, lacking = [], [*lacking, *names]
        found.notes.append(f"With the old packages, {error.fault.reason}")
    if met:
        found.contrast = met[0]
        search = Search(chain, session.trials, {found.contrast.series: aims[found.contrast.series]})
        search.run()
        steps = (one for one in search.steps if one.contrast.sign == found.contrast.sign)
        for step in sorted(steps, key=lambda one: -abs(one.contrast.estimate.centre)):
            for name in names[chain.index(step.before) : chain.index(step.after)]:
                found.packages.append(PackageRow(name=name, before=old[name], after=new.get(name, "")))
    elif lacking:
        found.notes.append(
            _by_profile(session, commit, {name: (old[name], new.get(name, "")) for name in lacking})
        )
    return found


def _can_have(session: Session, revision: Revision) -> bool:
    check_time(session.rounds.deadline)
    try:
        session.lab.prepare(revision)
    except Unusable:
        return False
    return True


def _by_profile(session: Session, commit: str, versions: Mapping[str, tuple[str, str]]) -> str:
    """Time counts for each package on the stack, known by the name of its top folder."""
    shares: Counter[str] = Counter()
    with suppress(BenchlakeError), measuring():
        profile = take_profile(session.lab.benchmark(Revision(commit)), "")
        for stack, time in profile.own.items():
            folders = {normal_name(frame.file.partition("/")[0].removesuffix(".py")) for frame in stack}
            shares.update(dict.fromkeys(folders, time / profile.total))
    named = [
        f"{name} {' → '.join(one or 'removed' for one in versions[name])}"
        + (f" ({format_share(shares[name])} of the time)" if shares[name] else "")
        for name in sorted(versions, key=lambda name: -shares[name])
    ]
    return f"These packages could not be tried in their old versions: {few(named)}."

"""A real git repository to label runs from."""

import os
import subprocess


def git(*arguments, date="2024-01-01T00:00:00Z"):
    person = {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in (("NAME", "test"), ("EMAIL", "test@example.com"), ("DATE", date))
    }
    done = subprocess.run(
        ["git", *map(str, arguments)],
        env={**os.environ, **person},
        check=True,
        capture_output=True,
        text=True,
    )
    return done.stdout.strip()


def commit(subject, date="2024-01-01T00:00:00Z"):
    git("commit", "--allow-empty", "--no-gpg-sign", "-m", subject, date=date)
    return git("rev-parse", "HEAD")

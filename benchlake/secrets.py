"""`${NAME}` in config values, and the removal of secrets from whatever is kept or shown."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from urllib.parse import quote, unquote

from benchlake.errors import UsageError

MASK = "***"
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|WEBHOOK|(API|ACCESS|PRIVATE)_?KEY)(_|$)"
    r"|(^|_)(PASS|AUTH|DSN)(_|$)",
    re.IGNORECASE,
)
_SECRET_OPTION = re.compile(
    r"""(?:(?<!\S)--?[\w-]*{0}[= ]|{0}=)["']?([^\s"'&$-][^\s"'&]*)""".format(
        r"(?:token|secret|password|passwd|(?:api|access)[-_]?key)"
    ),
    re.IGNORECASE,
)
_PASSWORD_IN_URL = re.compile(r"(://[^\s/:@\"']{0,200}:)[^\s/\"']{1,500}(?=@)")
_SHORTEST = 4  # masking "1" or "yes" everywhere would hide the log, not a secret
_SHORTEST_GUESS = 8

_secrets: set[str] = set()
_expanded: set[str] = set()


def expand(text: str, variables: Mapping[str, str] = os.environ) -> str:
    """`text` with `${NAME}` and `${NAME:-default}` filled in; `$${NAME}` stays as `${NAME}`.

    What is filled in may be a secret, so `redact` removes it from then on, unless it is a path.
    """

    def fill(match: re.Match[str]) -> str:
        escaped, name, default = match.groups()
        if escaped:
            return match[0][1:]
        value = variables.get(name)
        if not value and default is not None:
            return default
        if value is None:
            raise UsageError(f"the environment variable {name} is not set (write $${{{name}}} for the text)")
        if len(value) >= _SHORTEST_GUESS and not os.path.exists(value.split(os.pathsep)[0]):
            _expanded.add(value)
        return value

    return _VARIABLE.sub(fill, text)


def remember(variables: Mapping[str, str]) -> None:
    """From now on redact those of `variables` whose names say that they are secrets."""
    _secrets.update(_named_secrets(variables))


def remember_options(arguments: Iterable[str]) -> None:
    """From now on redact the values of options such as `--password=VALUE` and `--api-key VALUE`."""
    remember({f"SECRET_{at}": value for at, value in enumerate(_SECRET_OPTION.findall(" ".join(arguments)))})


def remember_addresses(configured: Iterable[str]) -> None:
    """From now on redact addresses that are themselves credentials, and the tokens within them."""
    for address in configured:
        with suppress(UsageError):  # an unset variable is reported where the address is used
            url = expand(address).strip()
            tokens = (part for part in re.split(r"[/:@?&=,]", url) if "." not in part)  # not the host
            _secrets.update(value for value in (url, *tokens) if len(value) >= 2 * _SHORTEST_GUESS)


def redact(text: str) -> str:
    """A log or message without known secrets, expanded variables and passwords in addresses."""
    return _mask(text, _secrets | _expanded | _named_secrets(os.environ))


def redact_result(text: str) -> str:
    """Like `redact`, but only for what is surely a secret, since names and numbers must survive."""
    values = _secrets | _named_secrets(os.environ)
    return _mask(text, {value for value in values if len(value) >= _SHORTEST_GUESS and not value.isdigit()})


def _named_secrets(variables: Mapping[str, str]) -> set[str]:
    return {
        value
        for name, value in variables.items()
        if len(value) >= _SHORTEST
        and (_SECRET_NAME.search(name) or (name.upper().endswith("_KEY") and len(value) >= 16))
        and value.lower() not in ("true", "false", "none")
        and not (os.path.isabs(value) and os.path.exists(value))
    }


def _spellings(value: str) -> set[str]:
    """The forms in which a program may print `value`."""
    lines = [line.strip() for line in value.splitlines() if len(line.strip()) >= _SHORTEST_GUESS]
    encoded = quote(value, safe="", errors="surrogateescape")
    return {value, encoded, unquote(value), json.dumps(value)[1:-1], *lines}


def _mask(text: str, values: set[str]) -> str:
    for secret in sorted({form for value in values for form in _spellings(value)}, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return _PASSWORD_IN_URL.sub(rf"\1{MASK}", text)

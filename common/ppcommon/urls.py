"""URLs as they may be shown. The whole URL goes to its server, and nowhere else."""

import re

_HIDDEN = "***"
_START = re.compile(r"[a-z][a-z0-9+.-]{1,15}://", re.IGNORECASE)
# A URL that was taken for a path has lost one of its slashes.
_IN_TEXT = re.compile(
    r"""(?:\b[a-z]{2,15}://|(?:rts|rtm|htt)ps?:/)\S*[^\s:,.'")\]]""", re.IGNORECASE
)
# One that was typed without its scheme still begins with a user and a password.
_BARE_LOGIN = re.compile(r"(?<![\w.:/\\%-])[\w.%-]{1,64}:(?![:/\\])\S{1,256}@(?=[\w\[])")
_PLAIN_HOST = re.compile(r"(\[[^\]]*\]|[^:/?#]*)(:\d*)?([/?#]|$)")


def is_url(source: str) -> bool:
    return bool(_START.match(source))


def shown(url: str) -> str:
    """Without its user, password and query, or what follows an `=` or `;` in its path."""
    scheme, _, tail = url.partition(":")
    rest = tail.lstrip("/")
    start = f"{scheme}:{tail.removesuffix(rest)}"
    place = re.sub(r"^[^/?#]*@", "", rest)
    # A password with a bare / ? or # in it, or with no @ after it, cannot be told from the rest.
    if ("@" in place and ":" in rest.rpartition("@")[0]) or not _PLAIN_HOST.match(place):
        return start + _HIDDEN
    return start + re.sub(r"([?#;=]).*", rf"\1{_HIDDEN}", place, flags=re.DOTALL)


def without_secrets(text: str) -> str:
    """Text with each URL in it as `shown`."""
    return _BARE_LOGIN.sub(f"{_HIDDEN}@", _IN_TEXT.sub(lambda url: shown(url[0]), text))

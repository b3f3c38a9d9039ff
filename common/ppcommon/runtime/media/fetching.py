"""Pictures and video files behind http:// URLs. Unlike streams, they end."""

import http.client
import ssl
import string
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote, unquote, urlsplit

from ppcommon.errors import UserError
from ppcommon.files import writing
from ppcommon.runtime.media.pictures import MAX_BYTES
from ppcommon.urls import shown

_START, _BLOCK = 128, 2**20


def fetch(url: str, path: Path, timeout: float) -> bool:
    """Download to `path`, unless the URL is that of a stream or of a very large file."""
    try:
        with _open(url, timeout) as response:
            return _save(response, path)
    except urllib.error.HTTPError as error:
        error.close()
        reason = f"the server answered {error.code} {http.client.responses.get(error.code, '')}"
    except (OSError, ValueError, http.client.HTTPException) as error:
        if isinstance(error, UserError):
            raise
        reason = _reason(getattr(error, "reason", error))
    # Out here, so that the library's own error, which may quote the URL, is not chained to ours.
    raise UserError(f"{shown(url)}: {reason.strip()}.")


def _reason(error: object) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message})"
    if isinstance(error, TimeoutError):
        return "the server does not answer"
    if isinstance(error, http.client.IncompleteRead):
        return "the download was cut short"
    return getattr(error, "strerror", None) or "the server's answer was not understood"


class _NoFtp(urllib.request.FTPHandler):
    """urllib would follow a redirect there."""

    def ftp_open(self, req: urllib.request.Request) -> NoReturn:
        raise ValueError


def _open(url: str, timeout: float) -> Any:
    parts = urlsplit(url)
    parts = parts._replace(netloc=(netloc := parts.netloc.rpartition("@"))[2])
    passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    if netloc[0]:  # for this server alone, and not for one that it redirects to
        user, _, password = netloc[0].partition(":")
        server = f"{parts.scheme}://{parts.netloc}/"
        passwords.add_password(None, server, unquote(user), unquote(password))
    opener = urllib.request.build_opener(
        urllib.request.HTTPDigestAuthHandler(passwords),
        urllib.request.HTTPBasicAuthHandler(passwords),
        _NoFtp,
    )
    return opener.open(quote(parts.geturl(), string.punctuation), timeout=timeout)


def _save(response: Any, path: Path) -> bool:
    kind, length = response.headers.get_content_maintype(), response.length
    if kind == "multipart" or (length or 0) > MAX_BYTES:
        return False
    block = response.read(_START)
    # An MP4 that begins with its frames has its index at its end, and so must have an end.
    ends = length is not None or kind == "image" or b"mdat" in block
    if not ends or block.lstrip(b"\xef\xbb\xbf").startswith(b"#EXTM3U"):  # HLS's playlist
        return False
    with path.open("wb", buffering=0) as file:
        while block:
            with writing(path):
                file.write(block)
            if file.tell() > MAX_BYTES:
                return False
            block = response.read(_BLOCK)
    if response.length:
        raise http.client.IncompleteRead(b"")
    return True

"""Puts obstore's errors into a line that names the cause."""

import re
from typing import Final

from stretto.store.files import MissingError
from stretto.store.interface import BadNameError, StoreError

_THROTTLED: Final = "the server is throttling requests"
_FULL: Final = "the store is full. Make room, or have its quota raised"
_ADVICE: Final = {
    "InvalidAccessKeyId": "access denied, as the server does not know the key",
    "SignatureDoesNotMatch": "access denied, as the secret key is wrong",
    "ExpiredToken": "access denied, as the session token has expired",
    "InvalidToken": "access denied, as the session token is wrong",
    "RequestTimeTooSkewed": "access denied, as this machine's clock is wrong",
    "NoSuchBucket": "no such bucket. Create it, or correct the url",
    "SlowDown": _THROTTLED,
    # Ceph's, which comes as 403, and MinIO's, as 400.
    "QuotaExceeded": _FULL,
    "XMinioAdminBucketQuotaExceeded": _FULL,
    "AuthorizationHeaderMalformed": "the bucket is in another region. Set region",
    "PermanentRedirect": "the bucket is in another region. Set region",
}
_BY_STATUS: Final = {"429": _THROTTLED, "507": _FULL}


def explain(error: Exception, url: str, server: str, own_identity: bool) -> StoreError:
    """Little of the original is passed on: a server's answer can repeat a key or a token."""
    text = str(error)
    code = _find(r"<Code>(\w{1,64})</Code>", text)
    status = _find(r"status code: (\d{3}[ A-Za-z]{0,40})", text).strip()
    asked = _find(r"Error performing [A-Z]+ (http\S+)", text)
    cause = _find(r'(?s).*message: "([^"\n]{1,100})"', text) or _find(r"(TimedOut)", text)
    cause = cause.replace("TimedOut", "timed out").lower()
    if own_identity and asked and not _is_bucket(asked, url):
        return StoreError(
            f"{url}: the pod's identity gave no keys ({code or status or cause or 'no answer'}). "
            "Give the service account a role, or name a Secret in secretName."
        )
    if advice := _ADVICE.get(code) or _BY_STATUS.get(status[:3]):
        return StoreError(f"{url}: {advice}")
    if isinstance(error, FileNotFoundError) and not re.search("performing (PUT|POST)", text):
        return MissingError(f"there is no file {url}")
    if status.startswith(("401", "403")):
        return StoreError(f"{url}: access denied ({code or status})")
    if "redirect without LOCATION" in text:
        return StoreError(f"{url}: {_ADVICE['PermanentRedirect']}")
    if code == "KeyTooLongError" or type(error).__name__ == "InvalidPathError":
        return BadNameError(f"{url}: a name there is too long, or has //, .. or a control code")
    if status:
        return StoreError(f"{url}: {server} answered {status}" + (f" ({code})" if code else ""))
    if "certificate" in text.lower():
        return StoreError(f"{url}: the certificate of {server} is not trusted")
    if "HTTP error" in text:
        return StoreError(f"{url}: {server} is unreachable" + (f" ({cause})" if cause else ""))
    return StoreError(f"{url}: {text.partition(chr(10))[0].partition('<')[0][:200]}")


def _is_bucket(address: str, url: str) -> bool:
    bucket = re.escape(url.split("/")[2])
    return bool(re.search(rf"/{bucket}([/?.]|$)", address))


def _find(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else ""

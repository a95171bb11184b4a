"""Where requests go, the credentials that go with them, and keeping those out of sight."""

import os
import re
from ipaddress import ip_address
from urllib.parse import SplitResult, parse_qsl, urlsplit

from redraft.errors import InputError
from redraft.models.settings import ModelSettings

_OPENAI_URL = "https://api.openai.com/v1"
_USUAL_KEY_VARIABLE = "OPENAI_API_KEY"
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|([A-Za-z_]\w*))")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# Services quote a wrong key with its middle starred out.
_HALF_HIDDEN_KEY = re.compile(r"[\w-]*\*{3,}[\w-]*")
_CREDENTIAL_HEADER = re.compile(r"auth|key|token|secret|cookie", re.IGNORECASE)
_HIDDEN = "[hidden]"
# Anything shorter may be a stand-in such as EMPTY, which a model's code can hold by chance.
_MIN_REAL_KEY_LENGTH = 16
_MAX_ERROR_LENGTH = 300


class Endpoint:
    """A server's address and headers, and the secrets among them."""

    def __init__(self, settings: ModelSettings) -> None:
        parts = _split_url(settings.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL)
        self.host = parts.hostname or ""
        self.address = _address(parts)
        self.is_loopback = is_loopback(self.host)
        self.query = dict(parse_qsl(parts.query))
        # The variable whose key this server is sent, if any.
        self.key_variable = settings.api_key_env
        if not self.key_variable and self.gets_openai_credentials():
            self.key_variable = _USUAL_KEY_VARIABLE
        self._keys: set[str] = set()
        self._other_values = set(self.query.values())
        self.headers = self._read_headers(settings)

    def is_at(self, *domains: str) -> bool:
        return any(f".{self.host}".endswith(f".{domain}") for domain in domains)

    def gets_openai_credentials(self) -> bool:
        """Whether what the environment holds for OpenAI may go to this server unasked."""
        if self.is_loopback:
            return True
        if self.is_at("api.openai.com") and self.address.startswith("https:"):
            return True
        try:
            usual = _split_url(os.environ.get("OPENAI_BASE_URL", ""))
        except InputError:
            return False
        # The path counts too: a gateway may serve many customers from one host.
        return _address(usual) == self.address

    def key_advice(self) -> str:
        """What to do when this server denies access."""
        if self.key_variable:
            return f"check the key in {self.key_variable}"
        return (
            "name the variable that holds its key with --api-key-env, or for a hint model with "
            f"--hint-api-key-env: by default {_USUAL_KEY_VARIABLE} goes only to OpenAI, to "
            "OPENAI_BASE_URL and to this machine"
        )

    def redact_error(self, text: str) -> str:
        """An error's text as one short line, with no key or header value in it."""
        text = self.redact_reply(text)
        secrets = (self._keys | self._other_values) - {""}
        for secret in sorted(secrets, key=len, reverse=True):
            # As a whole word only, since a short value may be part of any other.
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", _HIDDEN, text)
        printable = "".join(char if char.isprintable() else " " for char in text[:1000])
        line = _HALF_HIDDEN_KEY.sub(_HIDDEN, " ".join(printable.split()))
        if len(line) > _MAX_ERROR_LENGTH:
            return line[:_MAX_ERROR_LENGTH] + "..."
        return line

    def redact_reply(self, text: str) -> str:
        """Hides keys alone: a right answer may hold a header value such as application/json."""
        for key in sorted(self._keys, key=len, reverse=True):
            if len(key) >= _MIN_REAL_KEY_LENGTH:
                text = text.replace(key, _HIDDEN)
        return text

    def _read_headers(self, settings: ModelSettings) -> dict[str, str]:
        """Builds the headers, and notes each key and value among them that must be hidden."""
        headers = {}
        is_unset = not os.getenv(_USUAL_KEY_VARIABLE, "").strip()
        goes_without = self.key_variable == _USUAL_KEY_VARIABLE and is_unset
        if self.key_variable and not goes_without:
            key = self._read_key(self.key_variable, "api_key_env")
            headers["authorization"] = f"Bearer {key}"
        for name, template in settings.extra_headers.items():
            value = _VARIABLE.sub(
                lambda found: self._read_key(found[1] or found[2], "extra_headers"), template
            ).strip()
            # The HTTP library's own complaint would quote the value.
            if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
                raise InputError("extra_headers holds a name or value that HTTP does not allow")
            headers[name.lower()] = value
            self._other_values.add(value)
            if _CREDENTIAL_HEADER.search(name):
                self._keys.add(value.rpartition(" ")[2])  # without a scheme such as Bearer
        if self.is_at("api.openai.com") and "authorization" not in headers:
            if not self.key_variable:
                raise InputError("OpenAI's address must begin with https://")
            raise InputError(
                f"{self.address} needs a key: set {self.key_variable}, "
                "or give another server with --base-url"
            )
        return headers

    def _read_key(self, variable: str, setting: str) -> str:
        """The value of an environment variable, which is from now on hidden as a key."""
        value = os.environ.get(variable, "").strip()
        if not value and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
            # Perhaps a key pasted in place of a variable's name, so it is not repeated.
            raise InputError(f"{setting} must name an environment variable that is set")
        if not value:
            raise InputError(f"{setting} names the variable {variable}, which is not set")
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"the variable {variable} holds characters that no header can carry")
        self._keys.add(value)
        return value


def _split_url(url: str) -> SplitResult:
    """The parts of a server's address. Raises InputError if it cannot or must not be used."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable():
        raise InputError("the server's address must look like http://localhost:8000/v1")
    if "@" in parts.netloc:
        raise InputError(
            "the server's address holds a user name or password, and addresses are recorded; "
            "use api_key_env or extra_headers"
        )
    return parts


def _address(parts: SplitResult) -> str:
    return f"{parts.scheme}://{parts.netloc}{parts.path}".rstrip("/")


def is_loopback(host: str) -> bool:
    """Whether a host is this machine. No name is looked up, since its owner can point it here."""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0 as their address

"""Who may use the server."""

import ipaddress
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from ..errors import UserError

DEFAULT_PORTS = {"http": ":80", "https": ":443"}


@dataclass
class Access:
    api_key: str | None = field(default=None, repr=False)
    origins: Sequence[str] = ()  # of other sites whose pages may call the server; "*" allows all
    hosts: Sequence[str] = ()  # the domain names that a server without a key answers to
    is_open: bool = False  # it may listen beyond this computer with no key

    def __post_init__(self) -> None:
        if self.api_key is not None and not self.api_key.strip():  # an unset variable in a script
            raise UserError("The API key is empty. Give --api-key a long random text.")
        self.origins = [as_origin(origin) for origin in listed(self.origins)]
        self.hosts = [name_in(host) for host in listed(self.hosts)]

    def check_address(self, address: str) -> None:
        if not (self.api_key or self.is_open or ipaddress.ip_address(address).is_loopback):
            raise UserError(
                f"Other computers can reach {address}. Give --api-key KEY, or --no-api-key to let them all use it."
            )

    def check_key(self, given: str) -> None:
        """The status codes are LibreTranslate's."""
        if self.api_key and not given:
            raise HTTPException(400, "This server needs an API key. Send it as api_key.")
        if self.api_key and not secrets.compare_digest(as_bytes(given), as_bytes(self.api_key)):
            raise HTTPException(403, "Invalid API key.")

    def check_host(self, request: Request) -> None:
        """A site can point its own name at this computer, and its page then passes for ours (DNS rebinding)."""
        name = name_in(request.headers.get("host", ""))
        if not (self.api_key or name in self.hosts or is_nobodys_domain(name)):
            raise HTTPException(403, f"This server is not known as {name!r}. Start it with --allow-host or --api-key.")

    def check_site(self, request: Request) -> None:
        """Leaving out the CORS headers is not enough: a browser sends another site's form without asking."""
        headers = request.headers
        origin, site = headers.get("origin"), headers.get("sec-fetch-site")
        if site == "same-origin" or origin in self.origins or "*" in self.origins:
            return
        if site is None:  # a program, or a browser on plain HTTP
            is_ours = origin is None or origin.partition("://")[2] == headers.get("host")
        else:  # a person may follow a link from anywhere, and the page that held it learns nothing
            is_ours = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        if not is_ours:
            raise HTTPException(403, "Pages of other sites may not use this server. Start it with --allow-origin.")


def listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def as_bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


def as_origin(text: str) -> str:
    """Spelled as a browser sends it."""
    if text == "*":
        return text
    scheme, _, place = text.lower().removesuffix("/").partition("://")
    if not place or "/" in place or "*" in place:
        raise UserError(f"{text!r} is not an origin. Give a scheme and a host, as in https://app.example.com.")
    return f"{scheme}://{place.removesuffix(DEFAULT_PORTS.get(scheme, ''))}"


def name_in(host: str) -> str:
    try:
        return urlsplit(host if "//" in host else f"//{host}").hostname or ""
    except ValueError:
        return host


def is_nobodys_domain(name: str) -> bool:
    """An IP address, or a name that cannot be registered, such as "localhost" or a container's."""
    if "." not in name or name.endswith(".localhost"):
        return True
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False

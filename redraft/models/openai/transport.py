"""One try of one request, through the official SDK."""

import asyncio
import json
import os
from ssl import PROTOCOL_TLS_CLIENT, SSLContext

import httpx2
import openai

from redraft.models.openai.endpoint import Endpoint
from redraft.models.openai.failures import FailureKind, ServiceFailure
from redraft.models.openai.json_fields import Json
from redraft.models.openai.outcomes import HttpResponse, Outcome, read_outcome
from redraft.models.openai.routes import route_of

_CONNECT_TIMEOUT = 15.0
# A pool looks at each of its connections whenever a request starts or ends, so one large pool
# costs more for each request than several small ones.
_CONNECTIONS_IN_A_POOL = 16


class Transport:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint = endpoint
        self._timeout = timeout
        # Named even where there is no key, or the SDK would look for one of its own.
        self._headers: dict[str, str | openai.Omit] = {"Authorization": openai.omit}
        if not endpoint.gets_openai_credentials():
            self._headers |= dict.fromkeys(_headers_from_the_environment(), openai.omit)
        self._headers |= {name.title(): value for name, value in endpoint.headers.items()}
        # Certificates are slow to load: the pools share them, and plain HTTP goes without.
        secure = endpoint.address.startswith("https:")
        self._tls = httpx2.create_ssl_context() if secure else SSLContext(PROTOCOL_TLS_CLIENT)
        self._clients: list[openai.AsyncOpenAI] = []
        self._free: list[openai.AsyncOpenAI] = []  # a client, once for each free connection

    async def send(self, body: Json) -> Outcome:
        """Posts a body. Failures are returned: the SDK's exceptions hold the request's key."""
        # Feedback can quote half of a surrogate pair, which UTF-8 cannot carry.
        content = json.dumps(body, ensure_ascii=False, default=str).encode(errors="replace")
        route = route_of(body)
        client = self._take_client()
        try:
            # A read timeout would never fire while a service sends blank lines to keep us waiting.
            async with asyncio.timeout(self._timeout):
                # Not the typed methods: they are slow, and services stray from their types.
                response = await client.post(
                    route.value,
                    cast_to=httpx2.Response,
                    content=content,
                    options={"headers": self._headers},
                )
        except openai.APIStatusError as error:
            response = error.response
        except TimeoutError:
            return ServiceFailure(FailureKind.TRANSIENT, f"no reply within {self._timeout:g} s")
        except (openai.APIConnectionError, httpx2.HTTPError, OSError) as error:
            return _connection_failure(error.__cause__ or error)
        finally:
            self._free.append(client)
        received = HttpResponse(response.status_code, response.headers, response.content)
        return read_outcome(route, received, self._endpoint.redact_reply)

    async def close(self) -> None:
        for client in self._clients:
            await client.close()

    def _take_client(self) -> openai.AsyncOpenAI:
        if not self._free:
            self._clients.append(self._new_client())
            self._free = [self._clients[-1]] * _CONNECTIONS_IN_A_POOL
        return self._free.pop()

    def _new_client(self) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(
            base_url=self._endpoint.address,
            api_key="replaced in each request",
            default_query=self._endpoint.query,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=_CONNECT_TIMEOUT),
            http_client=openai.DefaultAsyncHttpxClient(
                verify=self._tls,
                event_hooks={"response": [_ignore_charset]},
                follow_redirects=False,  # extra headers would go along to the other host
                # A proxy from the environment cannot reach this machine's own servers.
                trust_env=not self._endpoint.is_loopback,
            ),
        )


def _headers_from_the_environment() -> list[str]:
    """The headers that the SDK fills from variables that are meant for OpenAI."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    custom = [line.partition(":")[0].strip().title() for line in lines if ":" in line]
    return ["Openai-Organization", "Openai-Project", *custom]


async def _ignore_charset(response: httpx2.Response) -> None:
    """Has a response read as UTF-8, whatever its headers say.

    The SDK decodes an error's body, and would fail on a charset that the server got wrong.
    """
    response.encoding = "utf-8"


def _connection_failure(cause: BaseException) -> ServiceFailure:
    never_connected = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
    kind = FailureKind.UNREACHABLE if never_connected else FailureKind.TRANSIENT
    return ServiceFailure(kind, str(cause) or type(cause).__name__)

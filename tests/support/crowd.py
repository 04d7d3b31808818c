"""Many participants at once over real HTTP. The client is minimal, since it shares the cores with the server."""

import asyncio
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from study.robot import FormPage

NETWORK_ERRORS = (OSError, asyncio.IncompleteReadError)


@dataclass
class Reply:
    status: int
    location: str
    body: bytes


class Connection:
    """One browser: a connection that is kept alive, and its cookies."""

    def __init__(self, port):
        self.port, self.cookies, self._streams = port, {}, None

    async def request(self, path, body=None, kind="application/x-www-form-urlencoded"):
        """POST if there is a body, which may be a form's fields."""
        body = urlencode(body).encode() if isinstance(body, dict) else body
        lines = [f"{'GET' if body is None else 'POST'} {path} HTTP/1.1", f"Host: 127.0.0.1:{self.port}"]
        if self.cookies:
            lines.append("Cookie: " + "; ".join(self.cookies.values()))
        if body is not None:
            lines += [f"Content-Type: {kind}", f"Content-Length: {len(body)}"]
        try:
            if not self._streams or self._streams[0].at_eof():
                self.close()
                self._streams = await asyncio.open_connection("127.0.0.1", self.port)
            self._streams[1].write("\r\n".join([*lines, "", ""]).encode() + (body or b""))
            return await asyncio.wait_for(self._read(self._streams[0]), 60)
        except NETWORK_ERRORS:
            self.close()
            raise

    async def follow(self, path, body=None):
        """Return the address at which the redirects end, and its reply."""
        reply = await self.request(path, body)
        while reply.location:
            path = urlsplit(reply.location)._replace(scheme="", netloc="").geturl()
            reply = await self.request(path)
        return path, reply

    async def _read(self, reader):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        pairs = [(name.lower(), value.strip()) for name, _, value in (line.partition(":") for line in lines)]
        self.cookies |= {value.partition("=")[0]: value.partition(";")[0] for n, value in pairs if n == "set-cookie"}
        headers = dict(pairs)
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        while "transfer-encoding" in headers:
            size = int(await reader.readline(), 16)
            body += (await reader.readexactly(size + 2))[:-2]
            if not size:
                break
        if headers.get("connection") == "close":
            self.close()
        return Reply(int(first.split()[1]), headers.get("location", ""), body)

    def close(self):
        if self._streams:
            self._streams[1].close()
        self._streams = None


class Person(FormPage):
    def __init__(self, port, path):
        self.connection, self.path = Connection(port), path

    async def go(self, fields=None):
        """Reload the page, or send its form."""
        self.path, reply = await self.connection.follow(self.path, None if fields is None else self.hidden | fields)
        assert reply.status == 200, reply.status
        self.html = reply.body.decode()

    async def reach_trials(self):
        await self.go()
        await self.go({"consent": "yes"})
        while not self.step.startswith("trial"):
            await self.go(dict.fromkeys(self.choices, 0))

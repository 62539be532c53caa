"""HTTP/1.1 by uvicorn's fast parser, but for the clients that it misreads."""

from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class HttpProtocol(HttpToolsProtocol):
    """httptools drops the body of a request that offers HTTP/2, as Java's HttpClient does.

    A connection that opens with such an offer goes to h11, which declines it and reads on.
    """

    def data_received(self, data: bytes) -> None:
        is_first = not self.scope
        if not (is_first and b"\r\nupgrade:" in data.lower()):
            return super().data_received(data)
        self.connections.discard(self)
        successor = H11Protocol(self.config, self.server_state, self.app_state)
        successor.connection_made(self.transport)
        self.transport.set_protocol(successor)
        return successor.data_received(data)

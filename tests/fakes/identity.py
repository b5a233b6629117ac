"""oidc-provider-mock on loopback, and a browser that signs in to it."""

import threading
from contextlib import contextmanager

import oidc_provider_mock
from werkzeug.serving import make_server


@contextmanager
def identity_provider():
    server = make_server("127.0.0.1", 0, oidc_provider_mock.app(), threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        thread.join()


async def sign_in(session, login_url, **form):
    """Submits the provider's form. Returns the address that it sends the browser back to."""
    async with session.post(login_url, data=form, allow_redirects=False) as response:
        assert response.status == 302, await response.text()
        return response.headers["Location"]

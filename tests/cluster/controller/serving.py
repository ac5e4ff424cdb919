"""An aiohttp handler, served on loopback from a thread, with the local cluster's certificate."""

import asyncio
import contextlib
import ssl
import threading

from aiohttp import web

from stretto.local.certificates import Certificates


def certificates(cluster):
    return Certificates(cluster.state / "pki")


@contextlib.contextmanager
def serving(cluster, handler):
    """Gives its URL."""
    keys, loop = certificates(cluster), asyncio.new_event_loop()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(keys.certificate, keys.key)

    async def start():
        server = web.Server(handler, handler_cancellation=True, access_log=None)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
        return runner

    runner = loop.run_until_complete(start())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f"https://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result(30)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()

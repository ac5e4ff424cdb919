"""`kubectl exec`: a command beside a container's, over Kubernetes' WebSocket channels."""

import asyncio
import contextlib
import json
import os
import termios

from aiohttp import WSMsgType, web

from stretto.local import streams
from stretto.local.client import Object
from stretto.local.container import Container, Invocation
from stretto.local.process import Launcher, Process, StartError

# The first byte of each message. Version 5 of the protocol added CLOSE, the end of stdin.
_STDIN, _STDOUT, _STDERR, _STATUS, _RESIZE, _CLOSE = 0, 1, 2, 3, 4, 255
_PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")


async def execute(
    request: web.Request, container: Container, launcher: Launcher
) -> web.StreamResponse:
    socket = web.WebSocketResponse(protocols=_PROTOCOLS, max_msg_size=0, compress=False)
    if not socket.can_prepare(request).ok:
        raise web.HTTPBadRequest(
            text="the local cluster serves exec over WebSocket only: use kubectl 1.30 or newer"
        )
    if not (container.process and container.invocation):
        raise web.HTTPBadRequest(text=f'container "{container.name}" is not running')
    main, invocation = container.process, container.invocation
    await socket.prepare(request)
    try:
        status = _status(await _run(request, socket, main, invocation, launcher))
    except StartError as error:
        status = {"status": "Failure", "message": f"exec failed: {error}"}
    with contextlib.suppress(ConnectionError):
        await socket.send_bytes(bytes([_STATUS]) + json.dumps(status).encode())
    await socket.close()
    return socket


async def _run(
    request: web.Request,
    socket: web.WebSocketResponse,
    main: Process,
    invocation: Invocation,
    launcher: Launcher,
) -> int:
    wanted = {name for name, value in request.query.items() if value == "1"}
    if "tty" in wanted:
        terminal, theirs = os.openpty()
        to_stdin, outputs = os.dup(terminal), {_STDOUT: terminal}
        stdin = stdout = stderr = theirs
    else:
        stdin, to_stdin = os.pipe()
        (from_stdout, stdout), (from_stderr, stderr) = os.pipe(), os.pipe()
        outputs = {_STDOUT: from_stdout, _STDERR: from_stderr}
    typed = await streams.writer(to_stdin)
    if "input" not in wanted:
        typed.close()
    sending = [
        asyncio.create_task(
            _send(await streams.reader(descriptor), socket, channel, name in wanted)
        )
        for (channel, descriptor), name in zip(outputs.items(), ("output", "error"), strict=False)
    ]
    with contextlib.closing(typed):
        try:
            process = await launcher.start(
                [invocation.mounts.rewrite(word) for word in request.query.getall("command")],
                env=invocation.env | ({"TERM": "xterm"} if "tty" in wanted else {}),
                cwd=invocation.cwd,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
            )
        finally:
            for descriptor in {stdin, stdout, stderr}:
                os.close(descriptor)
        # The command ends by itself, or with its client, or with its container.
        ends = [
            asyncio.create_task(end)
            for end in (process.wait(), _receive(socket, typed), main.wait())
        ]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            process.kill()
            for end in ends:
                end.cancel()
        await asyncio.gather(*sending)
        return await process.wait()


async def _send(
    output: asyncio.StreamReader, socket: web.WebSocketResponse, channel: int, wanted: bool
) -> None:
    with contextlib.suppress(OSError):  # which is how a terminal ends
        while chunk := await output.read(2**15):
            if wanted:
                with contextlib.suppress(ConnectionError):
                    await socket.send_bytes(bytes([channel]) + chunk)


async def _receive(socket: web.WebSocketResponse, stdin: asyncio.StreamWriter) -> None:
    async for message in socket:
        if message.type not in (WSMsgType.BINARY, WSMsgType.TEXT) or not message.data:
            continue
        data = message.data if message.type == WSMsgType.BINARY else message.data.encode()
        channel, payload = data[0], data[1:]
        if stdin.is_closing():
            continue
        # A command may well end without reading all that it is sent.
        with contextlib.suppress(OSError, termios.error):
            if channel == _STDIN:
                stdin.write(payload)
                await stdin.drain()
            elif channel == _CLOSE and payload == bytes([_STDIN]):
                stdin.close()
            elif channel == _RESIZE:
                size = json.loads(payload)
                termios.tcsetwinsize(stdin.get_extra_info("pipe"), (size["Height"], size["Width"]))


def _status(code: int) -> Object:
    if code == 0:
        return {"status": "Success"}
    return {
        "status": "Failure",
        "reason": "NonZeroExitCode",
        "message": f"command terminated with non-zero exit code: {code}",
        "details": {"causes": [{"reason": "ExitCode", "message": str(code)}]},
    }

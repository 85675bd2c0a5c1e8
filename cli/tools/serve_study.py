"""`tune serve`."""

import contextlib
import ipaddress
import os
import secrets
import socket
import sys
import threading
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...authoring.tuning.candidate_worker import CandidateWorker
from ...authoring.tuning.crowd import Crowd
from ...authoring.tuning.ratings_db import sole_writer
from ...authoring.tuning.study import StudyFolder
from ...capture.engines import three_js
from ...core.errors import SceneProofError, describe
from ...core.io.launcher import running_blender
from ...pipeline.process.wheels import provide_libraries
from ...reports.terminal import say
from .manage_study import POLL_SECONDS, make_first, measure, start_making, tell_broken

_SHARED_REQUESTS_A_MINUTE = 600


def serve(options: Namespace) -> None:
    folder = StudyFolder(options.study)
    study = folder.read()
    if options.share and running_blender() and not sys.modules["bpy"].app.online_access:
        raise SceneProofError(
            "--share opens the study to the network, which this Blender does not allow. "
            "Start it with --online-mode, or switch on Preferences > System > Allow Online Access"
        )
    provide_libraries()
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise SceneProofError(
            "serving needs Starlette and Uvicorn; get them with: pip install 'sceneproof[crowd]'"
        )
    from threadpoolctl import threadpool_limits

    with contextlib.ExitStack() as stack:
        stack.enter_context(sole_writer(folder.database))
        listener = stack.enter_context(_bound(options.share or "127.0.0.1", options.port))
        crowd = stack.enter_context(Crowd(study, folder.database))
        token = _token(folder.path / "token") if options.share else ""
        maker = study.scene and stack.enter_context(
            contextlib.closing(start_making(crowd, study.scene, folder, options.allow_scripts))
        )
        if maker:
            _prepare_previews(crowd, maker, folder)
        server = _server(crowd, folder, token, options)
        crowd.warm_up()
        # The model's matrices are small, and a swim being simulated must not keep a rating waiting.
        stack.enter_context(threadpool_limits(1))
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.0002)
        if maker:
            if not any(map(crowd.is_sound, crowd.database.faults)):
                make_first(crowd, maker, 1)
            stopping = threading.Event()
            thread = threading.Thread(target=_keep_making, args=(maker, stopping))
            thread.start()
            stack.callback(thread.join)
            stack.callback(stopping.set)
        if not three_js.find(folder.path) and not crowd.study.rendered_as:
            print(f"sceneproof: {three_js.advice(folder.path)}", file=sys.stderr, flush=True)
        listener.listen(512)
        say(f"Rate at {(link := _link(listener, token, options.tls is not None))}")
        if study.takes_picks:
            say(f"Or pick the best of a few, which takes fewer clicks, at {link}#pick")
        say("Each rating is stored at once. Stop with Ctrl+C.")
        with contextlib.suppress(KeyboardInterrupt):
            server.run([listener])


def _prepare_previews(crowd: Crowd, maker: CandidateWorker, folder: StudyFolder) -> None:
    """A study from 0.1.0 is measured now. Candidates that lack a preview are made again."""
    is_measured = bool(maker.display)
    if reason := measure(crowd, maker).why_refused:
        print(f"sceneproof: {reason}, in a new study.", file=sys.stderr, flush=True)
    if not is_measured:
        folder.write(crowd.study)
    suffixes = (".glb", ".jpg") if crowd.study.rendered_as else (".glb",)
    for candidate in list(filter(crowd.is_sound, crowd.database.faults)):
        if not all((folder.previews / f"{candidate}{suffix}").exists() for suffix in suffixes):
            crowd.make_again(candidate)


def _server(crowd: Crowd, folder: StudyFolder, token: str, options: Namespace) -> Any:
    import uvicorn

    from ...authoring.tuning.server.access_control import AccessControl, RateLimit
    from ...authoring.tuning.server.routes import application

    a_minute = _SHARED_REQUESTS_A_MINUTE * bool(token) if options.rate_limit is None else options.rate_limit
    certificate, key = options.tls or (None, None)
    config = uvicorn.Config(
        application(crowd, folder, AccessControl(token, RateLimit(a_minute) if a_minute else None)),
        log_level="error",
        lifespan="off",
        ws="none",
        # The limit goes by the client's address, which a header must not be able to change.
        proxy_headers=False,
        timeout_graceful_shutdown=3,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    try:
        config.load()
    except OSError as error:
        raise SceneProofError(
            f"the certificate {certificate} or its key {key} cannot be used: {error}"
        ) from None
    return uvicorn.Server(config)


def _keep_making(maker: CandidateWorker, stopping: threading.Event) -> None:
    try:
        while not stopping.wait(POLL_SECONDS):
            tell_broken(maker.poll())
    except Exception as error:
        cause = error if isinstance(error, SceneProofError) else describe(error)
        print(
            f"sceneproof: {cause}. Raters only get the candidates made so far.", file=sys.stderr, flush=True
        )


def _bound(address: str, port: int) -> socket.socket:
    # Naming TCP makes asyncio turn off Nagle's algorithm, which would add 40 ms to every answer.
    listener = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        if os.name != "nt":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((address, port))
    except (OSError, OverflowError) as error:
        listener.close()
        raise SceneProofError(f"port {port} of {address} cannot be used: {error}") from None
    return listener


def _token(path: Path) -> str:
    """Kept, so that the link outlives a restart. Deleting the file ends the old link."""
    if not path.exists() or not path.read_bytes().strip():
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(16), encoding="ascii")
    return path.read_text(encoding="ascii", errors="ignore").strip()


def _link(listener: socket.socket, token: str, is_secure: bool) -> str:
    address, port = listener.getsockname()[:2]
    if ipaddress.ip_address(address).is_unspecified:
        address = _own_address()
    host = f"[{address}]" if ":" in address else address
    return f"http{'s' * is_secure}://{host}:{port}/" + (f"?token={token}" if token else "")


def _own_address() -> str:
    """One that a phone on the same network can reach: it may not know this machine's name."""
    if find_spec("psutil"):
        import psutil

        for entry in (entry for entries in psutil.net_if_addrs().values() for entry in entries):
            if entry.family == socket.AF_INET and not entry.address.startswith(("127.", "169.254.")):
                return str(entry.address)
    return socket.gethostname()

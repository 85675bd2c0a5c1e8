"""The rating server's routes."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from string import Template

import anyio
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from ....capture.engines import three_js
from ....core.errors import SceneProofError
from ...swimmer import swim_preview
from ...swimmer.parameters import SwimSettings
from ..crowd import Crowd
from ..populations import NoCandidate
from ..study import BEST_RATING, MEDIA, PICK_QUESTION, QUESTION, StudyFolder
from .access_control import AccessControl

_PAGE = Path(__file__).with_name("page")
MAX_BYTES, MAX_KEY_LETTERS, _BODY_SECONDS = 2048, 100, 20
MAX_SHOWN, _ID = 12, "[0-9]{1,12}"
_TYPES = {".js": "text/javascript", ".css": "text/css"}
_Endpoint = Callable[[Request], Awaitable[Response]]


def application(crowd: Crowd, folder: StudyFolder, access: AccessControl) -> Starlette:
    site = _Site(crowd, folder)

    def guarded(path: str, endpoint: _Endpoint, method: str = "GET") -> Route:
        async def answer(request: Request) -> Response:
            # Before the token, which is the other study's too.
            if request.headers.get("x-study", site.identity) != site.identity:
                raise HTTPException(409, "another study is served here now; reload the page to rate that one")
            access.admit(request)
            response = await endpoint(request)
            response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
            return response

        return Route(path, answer, methods=[method])

    return Starlette(
        routes=[
            guarded("/", site.page),
            guarded("/api/study", site.study),
            guarded("/api/candidate", site.candidate),
            guarded("/api/ratings", site.rate, "POST"),
            guarded("/api/previews/{candidate}", site.preview),
            guarded("/api/renders/{candidate}", site.render),
            guarded("/api/lineup", site.lineup),
            guarded("/api/picks", site.pick, "POST"),
            guarded("/api/undo", site.undo, "POST"),
            guarded("/api/swimmer", site.swimmer),
            # Public code, which a browser imports without a token.
            Route("/page/{name:path}", site.script),
        ],
        middleware=[Middleware(GZipMiddleware, minimum_size=4096, compresslevel=1)],
        exception_handlers={HTTPException: _refusal, SceneProofError: _refusal},
    )


class _Site:
    def __init__(self, crowd: Crowd, folder: StudyFolder) -> None:
        self._crowd, self._folder, self.identity = crowd, folder, folder.identity()
        # Swims wait for each other, and leave the other threads to candidates and ratings.
        self._one_swim = anyio.Lock()

    async def page(self, request: Request) -> Response:
        study, display = self._crowd.study, self._crowd.study.rendered_as
        pick_question = PICK_QUESTION if study.question == QUESTION else f"{study.question} Pick the best."
        text = Template((_PAGE / "index.html").read_text(encoding="utf-8")).substitute(
            question=html.escape(study.question),
            study=self.identity,
            subject="renders" if display else "scene" if study.scene else "swimmer",
            frames=len(display.frames) if display else "",
            frames_a_second=display.frames_a_second if display else "",
            pick_question=html.escape(pick_question) * study.takes_picks,
            lack="" if three_js.find(self._folder.path) else html.escape(three_js.advice("STUDY")),
        )
        (import_map,) = re.findall('<script type="importmap">(.*?)</script>', text, re.DOTALL)
        allowed = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
        policy = (
            f"default-src 'self' blob: data:; script-src 'self' 'sha256-{allowed}'; "
            "base-uri 'none'; frame-ancestors 'none'"
        )
        headers = {"Content-Security-Policy": policy, "Referrer-Policy": "same-origin"}
        return HTMLResponse(text.encode(errors="replace"), headers=headers)

    async def script(self, request: Request) -> Response:
        files = {path.name: path for path in _PAGE.iterdir() if path.suffix in _TYPES}
        if library := three_js.find(self._folder.path):
            files |= {f"three/{name}": library / name for name in three_js.FILES}
        if not (path := files.get(request.path_params["name"])):
            raise HTTPException(404, "the page has no such file")
        media_type = _TYPES.get(path.suffix, "text/plain")
        return FileResponse(path, headers={"Cache-Control": "no-cache"}, media_type=media_type)

    async def study(self, request: Request) -> Response:
        free = [{"name": p.name, "min": p.min, "max": p.max} for p in self._crowd.space.free]
        return JSONResponse({"parameters": free}, headers={"X-Study": self.identity})

    async def candidate(self, request: Request) -> Response:
        if not (candidate := await run_in_threadpool(self._crowd.serve, *_wishes(request))):
            raise _being_made()
        return JSONResponse(self._described(candidate))

    async def lineup(self, request: Request) -> Response:
        if not (lineup := await run_in_threadpool(self._crowd.lineup, *_wishes(request))):
            raise _being_made()
        return JSONResponse({"candidates": [*map(self._described, lineup)]})

    def _described(self, candidate: int) -> dict[str, object]:
        values = dict(zip(self._crowd.space.names, self._crowd.database.values[candidate], strict=True))
        return {"id": candidate, "values": values}

    async def rate(self, request: Request) -> Response:
        sent = await _json_object(request, "candidate", "rating", "medium")
        candidate, rating = sent["candidate"], sent["rating"]
        if type(candidate) is not int:
            raise HTTPException(400, "'candidate' must be the id that /api/candidate gave")
        if (
            isinstance(rating, bool)
            or not isinstance(rating, int | float)
            or rating not in range(BEST_RATING + 1)
        ):
            raise HTTPException(400, f"'rating' must be a whole number from 0 to {BEST_RATING}")
        medium, key = _medium(sent["medium"]), _key(request)
        await run_in_threadpool(self._crowd.rate, medium, candidate, int(rating), key)
        return JSONResponse({"stored": True})

    async def pick(self, request: Request) -> Response:
        sent = await _json_object(request, "shown", "candidate", "medium")
        shown, candidate = sent["shown"], sent["candidate"]
        are_ids = isinstance(shown, list) and all(type(each) is int for each in shown)
        if not (isinstance(shown, list) and are_ids and 2 <= len(set(shown)) == len(shown) <= MAX_SHOWN):
            raise HTTPException(400, f"'shown' must be the ids of 2 to {MAX_SHOWN} different candidates")
        if type(candidate) is not int or candidate not in shown:
            raise HTTPException(400, "'candidate' must be one of those shown")
        await run_in_threadpool(self._crowd.pick, _medium(sent["medium"]), shown, candidate, _key(request))
        return JSONResponse({"stored": True})

    async def undo(self, request: Request) -> Response:
        sent = await _json_object(request, "key", "medium")
        if not isinstance(key := sent["key"], str) or not key:
            raise HTTPException(400, "'key' must be the Idempotency-Key of a rating or a pick")
        is_found = await run_in_threadpool(self._crowd.take_back, _medium(sent["medium"]), key)
        return JSONResponse({"removed": is_found})

    async def render(self, request: Request) -> Response:
        if not self._crowd.study.rendered_as:
            raise HTTPException(404, "this study has no renders, as its previews show every parameter")
        return self._made(f"{self._sound(request)}.jpg", "image/jpeg")

    async def preview(self, request: Request) -> Response:
        candidate = self._sound(request)
        if not self._crowd.study.scene:
            async with self._one_swim:
                if await request.is_disconnected():
                    raise HTTPException(408, "the page stopped waiting")
                settings = SwimSettings(**self._crowd.values(candidate))
                swims = await run_in_threadpool(swim_preview.swims, settings, candidate)
            return Response(swims, media_type="application/octet-stream")
        return self._made(f"{candidate}.glb", "model/gltf-binary")

    def _sound(self, request: Request) -> int:
        text = request.path_params["candidate"]
        if not re.fullmatch(_ID, text) or not self._crowd.is_sound(int(text)):
            raise HTTPException(404, "there is no such candidate")
        return int(text)

    def _made(self, name: str, media_type: str) -> Response:
        if not (path := self._folder.previews / name).is_file():
            raise HTTPException(404, "this candidate's preview was deleted")
        return FileResponse(path, media_type=media_type)

    async def swimmer(self, request: Request) -> Response:
        return Response(await run_in_threadpool(swim_preview.body), media_type="application/json")


def _medium(named: object) -> str:
    if not isinstance(named, str) or named not in MEDIA:
        raise HTTPException(400, f"'medium' must be {' or '.join(MEDIA)}")
    return named


def _wishes(request: Request) -> tuple[str, list[int], bool]:
    """The medium, the candidates to avoid, and whether old ones will do while new ones are being made."""
    query = request.query_params
    if not re.fullmatch(f"({_ID}(,{_ID})*)?", unlike := query.get("unlike", "")):
        raise HTTPException(400, "'unlike' must be ids with commas between them")
    return _medium(query.get("medium", MEDIA[0])), [*map(int, re.findall(_ID, unlike))], "fresh" not in query


def _being_made() -> HTTPException:
    return HTTPException(503, "the next candidates are still being made", {"Retry-After": "1"})


def _key(request: Request) -> str | None:
    if len(key := request.headers.get("idempotency-key", "")) > MAX_KEY_LETTERS:
        raise HTTPException(400, f"the Idempotency-Key is longer than {MAX_KEY_LETTERS} characters")
    return key or None


async def _json_object(request: Request, *names: str) -> dict[str, object]:
    body = b""
    try:
        with anyio.fail_after(_BODY_SECONDS):
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_BYTES:
                    raise HTTPException(413, f"the body is larger than {MAX_BYTES} bytes")
        sent = json.loads(body)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the body did not arrive") from None
    except (ValueError, RecursionError):
        raise HTTPException(400, "the body is not valid JSON") from None
    if not isinstance(sent, dict):
        raise HTTPException(400, f"the body must be a JSON object with {', '.join(names)}")
    if missing := [name for name in names if name not in sent]:
        raise HTTPException(400, f"'{missing[0]}' is missing")
    return sent


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, NoCandidate):
        error = HTTPException(404, str(error))
    elif not isinstance(error, HTTPException):
        print(f"sceneproof: {error}", flush=True)
        error = HTTPException(503, "the server cannot store anything")
    if request.scope["path"] == "/":
        return Response(error.detail, error.status_code, error.headers, "text/plain")
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)

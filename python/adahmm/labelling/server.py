"""The server of the labelling page, which lets in only the user who started it."""

import functools
import secrets
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import filelock
from flask import Flask, Response, abort, redirect, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from adahmm._support.types import FilePath
from adahmm.folders.project import Project
from adahmm.labelling.book import Book, Stale
from adahmm.labelling.routes import make_routes
from adahmm.labelling.trainer import Trainer

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_LARGEST_REQUEST = 2**21  # bytes
_LOCK = ".adahmm-label.lock"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_SOURCES = "default-src 'self'; img-src 'self' data:; media-src 'self' blob:; base-uri 'none'"


class Server:
    """The labelling page of a folder, for a `with` block. `serve` answers until Ctrl+C.

    Args:
        out: Where the page's button writes the results.
        port: On 127.0.0.1. With 0, a free one is chosen.
        options: Those of `folders.Settings`.

    Attributes:
        address: The page's, with the key that lets a browser in.
        invitation: An address that leads there just once, as others can see a browser's arguments.
    """

    def __init__(
        self, folder: FilePath, out: FilePath = "results", port: int = 0, **options: Any
    ) -> None:
        open_project = functools.partial(Project, folder, out, needs_labels=False, **options)
        self._server: Any
        with ExitStack() as stack:
            if Path(folder).is_dir():  # Otherwise the project says what is wrong.
                _hold(Path(folder), stack)
            project = open_project()
            self._book = Book(project)
            self._trainer = Trainer(project, self._book, Path(out), open_project)
            self._key, self._once = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
            self.app = self._make_app(Path(out))
            try:
                self._server = create_server(
                    self.app,
                    host=_LOOPBACK[0],
                    port=port,
                    threads=8,
                    max_request_body_size=_LARGEST_REQUEST,
                )
            except OSError as error:
                raise OSError(f"cannot listen on port {port}: {error.strerror}") from error
            stack.callback(self._server.close)
            port = self._server.effective_port  # type: ignore[union-attr]
            self._stack = stack.pop_all()
        root = f"http://{_LOOPBACK[0]}:{port}"
        self.address, self.invitation = f"{root}/{self._key}/", f"{root}/{self._once}"

    def __enter__(self) -> Self:
        self._trainer.start()
        return self

    def __exit__(self, *error: object) -> None:
        with self._stack:
            self._trainer.wake(stop=True)
            self._trainer.join()

    def serve(self) -> None:
        self._server.run()

    def _make_app(self, out: Path) -> Flask:
        app = Flask(__name__, static_folder=None)
        app.before_request(self._admit)
        app.after_request(_with_headers)
        app.register_blueprint(
            make_routes(self._book, self._trainer, out), url_prefix=f"/{self._key}"
        )
        for kind in (HTTPException, ValueError, OSError):
            app.register_error_handler(kind, _refusal)
        return app

    def _admit(self) -> Any:
        # Any port will do, since a tunnel may have another. Another site's name will not.
        if urlsplit(f"//{request.host}").hostname not in _LOOPBACK:
            abort(403, "the page answers only at localhost")
        if request.origin not in (None, f"http://{request.host}"):
            abort(403, "the page answers only to itself")
        key = request.path.split("/")[1].encode()
        if self._once and secrets.compare_digest(key, self._once.encode()):
            self._once = ""
            return redirect(f"/{self._key}/")
        if not secrets.compare_digest(key, self._key.encode()):
            abort(403, "open the whole address that adahmm label printed, with its key")
        return None


def _hold(folder: Path, stack: ExitStack) -> None:
    try:
        stack.enter_context(filelock.FileLock(folder / _LOCK, timeout=0, thread_local=False))
    except filelock.Timeout as error:
        raise ValueError(f"{folder} is open in another adahmm label: use or stop that") from error
    except OSError as error:
        raise OSError(f"labels cannot be saved in {folder}: {error.strerror}") from error


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint != "page.report":  # That has its own, and its script within it.
        response.headers["Content-Security-Policy"] = _SOURCES
    return response


def _refusal(error: Exception) -> tuple[dict[str, str], int]:
    if isinstance(error, HTTPException):
        return {"error": str(error.description)}, error.code or 500
    if isinstance(error, OSError):
        return {"error": error.strerror or str(error)}, 507
    return {"error": str(error)}, 409 if isinstance(error, Stale) else 400

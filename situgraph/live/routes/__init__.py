"""The service's HTTP interface."""

from importlib.metadata import version
from typing import TYPE_CHECKING

from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from situgraph.kg.errors import SitugraphError, StoreError
from situgraph.live.routes import listening, reading, sending

if TYPE_CHECKING:
    from situgraph.live.service import Service


def application(service: "Service") -> FastAPI:
    # The usual pages that show an OpenAPI document load their scripts from elsewhere.
    app = FastAPI(title="situgraph", version=version("situgraph"), docs_url=None, redoc_url=None)
    app.state.service = service
    # The guard checks the token. This only puts it into the OpenAPI document.
    token = [Depends(HTTPBearer(auto_error=False))]
    for router in (sending.router, listening.router, reading.router):
        app.include_router(router, dependencies=token)
    for router in (sending.sockets, reading.page):
        app.include_router(router)

    @app.exception_handler(SitugraphError)
    async def refuse(_: Request, error: SitugraphError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 503 if isinstance(error, StoreError) else 422)

    return app

"""Hands SPARQL queries to the processes that answer them, and kills those that take too long."""

import asyncio
import json
import shutil
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from situgraph.kg import snapshots
from situgraph.live.sharing import ServedGraph

_PROCESSES = 2
_MOST_WAITING = 32


@dataclass
class _Answerer:
    process: Process | None = None
    snapshot: Path | None = None
    writes: int = -1  # How many the graph had seen when the snapshot was taken.

    async def stop(self) -> None:
        process, self.process = self.process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
        if self.snapshot:
            shutil.rmtree(self.snapshot, ignore_errors=True)
        self.snapshot = None


class Endpoint:
    def __init__(self, graph: ServedGraph, timeout_s: float, most_bytes: int) -> None:
        self.graph, self.timeout_s, self.most_bytes = graph, timeout_s, most_bytes
        self._all = [_Answerer() for _ in range(_PROCESSES)]
        self._idle: asyncio.LifoQueue[_Answerer] = asyncio.LifoQueue()
        self._waiting = 0
        for one in self._all:
            self._idle.put_nowait(one)

    async def answer(self, **request: Any) -> tuple[int, str, bytes]:
        """An HTTP status, a media type, and the answer or a message."""
        if self._waiting >= _MOST_WAITING:
            return 429, "", b"Too many queries are waiting. Try again shortly."
        self._waiting += 1
        answerer = await self._idle.get()
        try:
            return await self._ask(answerer, request)
        except TimeoutError:
            await answerer.stop()
            return (
                504,
                "",
                f"The query was stopped after {self.timeout_s:g} s. Narrow it, or use the command line.".encode(),
            )
        except (ValueError, EOFError, ConnectionError):
            await answerer.stop()
            return 422, "", b"The query was stopped, since it needs too much memory or is nested too deep."
        except BaseException:
            await answerer.stop()
            raise
        finally:
            self._waiting -= 1
            self._idle.put_nowait(answerer)

    async def stop(self) -> None:
        """Let go of all snapshots. The next query starts afresh."""
        for one in self._all:
            await one.stop()

    async def _ask(self, answerer: _Answerer, request: dict[str, Any]) -> tuple[int, str, bytes]:
        if fresh := answerer.process is None:
            command = (sys.executable, "-P", "-m", "situgraph.live.answering")
            answerer.process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        assert answerer.process
        questions, answers = answerer.process.stdin, answerer.process.stdout
        assert questions and answers
        if fresh:
            await answers.readline()
        old = answerer.snapshot
        if old is None or answerer.writes != self.graph.writes:
            answerer.writes = self.graph.writes
            answerer.snapshot = await asyncio.to_thread(snapshots.take, self.graph, self.graph.home)
        limits = {"snapshot": str(answerer.snapshot), "timeout_s": self.timeout_s, "most_bytes": self.most_bytes}
        try:
            async with asyncio.timeout(self.timeout_s):
                questions.write(json.dumps(request | limits).encode() + b"\n")
                status, kind, length = json.loads(await answers.readline())
                return status, kind, await answers.readexactly(length)
        finally:
            if old and old != answerer.snapshot:
                shutil.rmtree(old, ignore_errors=True)

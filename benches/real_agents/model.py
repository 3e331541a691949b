"""The agents' model: adaptive's embedded engine behind a cache of its replies."""

import hashlib
import json
import os
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]

NAME = "ibm-granite/granite-3.3-2b-instruct"
ROOT = Path(__file__).parents[2]
CACHE = ROOT / "target" / "real_agents"
# A small model that rambles would take a minute for a reply.
MAX_TOKENS = 160
SERVE = "cargo run --quiet --release --package adaptive-local --example serve --"


class Model:
    """It always takes the likeliest token, so a conversation has one reply, which can be kept."""

    def __init__(self, url: str) -> None:
        self.url = url
        CACHE.mkdir(parents=True, exist_ok=True)

    def complete(self, messages: Sequence[Json]) -> str:
        chat = {"model": NAME, "messages": messages, "temperature": 0}
        kept = CACHE / hashlib.sha256(json.dumps(chat).encode()).hexdigest()
        if not kept.exists():
            body = json.dumps({**chat, "max_tokens": MAX_TOKENS}).encode()
            request = urllib.request.Request(
                f"{self.url}/chat/completions", body, {"Content-Type": "application/json"}
            )
            with urllib.request.urlopen(request) as answer:
                text = json.load(answer)["choices"][0]["message"]["content"]
            with tempfile.NamedTemporaryFile(dir=CACHE, delete=False) as draft:
                draft.write(text.encode())
            os.replace(draft.name, kept)
        return kept.read_bytes().decode()


@contextmanager
def served(url: str | None) -> Iterator[Model]:
    """The model at `url`, or else on a server that lives as long as the block."""
    if url:
        yield Model(url)
        return
    environment = {"ADAPTIVE_PREFIX_CACHE_MIB": "2048", **os.environ}
    command = [*SERVE.split(), NAME]
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE) as server:
        assert server.stdout
        try:
            yield Model(server.stdout.readline().decode().strip())
        finally:
            server.terminate()

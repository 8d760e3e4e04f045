"""nginx with a fixed reply on one core, and the baseline load generators on another."""

import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks.commands import find_program, run_command
from recommenders import orp
from runner.drivers.http.encode import encode
from runner.hosts import cores
from runner.hosts.backend import find_free_port
from runner.logs import Dataset
from runner.logs.schema import Kind
from runner.scenarios.quality import Quality
from runner.stream.messages import MessageStream, StreamCursor

SENDER_CORE, SERVER_CORE = cores.get_available_cores()[0], cores.get_available_cores()[-1]

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; worker_rlimit_nofile 8192;
events { worker_connections 4096; }
http {
    access_log off; keepalive_requests 1000000000; default_type application/json;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server { listen 127.0.0.1:%d backlog=4096; location / { return 200 '%s'; } }
}
"""


class WrkResult(NamedTuple):
    rate: float
    p99_ms: float


def build_fixed_reply(dataset: Dataset) -> str:
    """Recommend the log's first six articles, because unknown ids would trigger error notifications."""
    first = dataset.scan().filter(kind=Kind.UPDATE).select("article").head(6).collect().to_series()
    return orp.write_reply(first.to_list()).decode()


@contextmanager
def start_nginx(dataset: Dataset) -> Iterator[str]:
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "nginx.conf").write_text(NGINX % (port, build_fixed_reply(dataset)))
        pinned = [find_program("taskset"), "-c", str(SERVER_CORE)]
        with subprocess.Popen(
            [*pinned, find_program("nginx"), "-e", "stderr", "-p", directory, "-c", "nginx.conf"]
        ) as server:
            try:
                _wait_for_port(port)
                yield f"http://127.0.0.1:{port}/"
            finally:
                server.terminate()


def _wait_for_port(port: int) -> None:
    for _ in range(100):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)


def get_median_body(dataset: Dataset) -> str:
    """The form body of median length among the log's first messages."""
    messages = encode(pl.concat(StreamCursor(MessageStream(dataset, Quality())).take(500)), 6).to_list()
    return str(sorted(messages, key=len)[len(messages) // 2]).partition("\r\n\r\n")[2]


def run_wrk(url: str, body: str, connections: int, seconds: int) -> WrkResult:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(
            f'wrk.method = "POST"; wrk.body = "{body}"; wrk.headers["Content-Type"] = "{orp.CONTENT_TYPE}"'
        )
        script.flush()
        options = "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", "-s", script.name
        output = run_command(find_program("wrk"), *options, url, core=SENDER_CORE).output
    rate, (p99, unit) = (
        re.findall(r"Requests/sec:\s*(\S+)", output)[0],
        re.findall(r"99%\s+([\d.]+)(\w+)", output)[0],
    )
    return WrkResult(float(rate), float(p99) * {"us": 0.001, "ms": 1, "s": 1000}[unit])


def run_hey(url: str, body: str, connections: int, seconds: int) -> float:
    options = "-cpus=1", f"-c={connections}", f"-z={seconds}s", "-m=POST", "-T", orp.CONTENT_TYPE, "-d", body
    output = run_command(find_program("hey"), *options, url, core=SENDER_CORE).output
    return float(re.findall(r"Requests/sec:\s*(\S+)", output)[0])

"""An agent that uses known amounts of CPU and memory on command, as in `GET /burn_cpu/0.5`.

Usage: known_agent.py PORT [MB]. It replies to each POST with an empty list, and allocates MB more for each.
"""

import json
import os
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

allocations = []


def burn_cpu(seconds):
    deadline = time.process_time() + float(seconds)
    while time.process_time() < deadline:
        pass


def allocate(mb):
    allocations.append(b"x" * (int(mb) << 20))


def allocate_and_free(mb):
    allocate(mb)
    allocations.pop()


def run_in_child(*command):
    """Run `command` in a child process, and wait for it to exit."""
    if (pid := os.fork()) == 0:
        dispatch_command(*command)
        os._exit(0)
    os.waitpid(pid, 0)


def run_in_daemon(*command):
    """Run `command` in an orphan that has its own session and stays alive. Return the orphan's PID."""
    read_fd, write_fd = os.pipe()
    if (pid := os.fork()) == 0:
        os.setsid()
        if os.fork() == 0:
            dispatch_command(*command)
            os.write(write_fd, b"%d" % os.getpid())
            time.sleep(600)
        os._exit(0)
    os.close(write_fd)
    os.waitpid(pid, 0)
    return int(os.read(read_fd, 20) or 0)


def print_output(mb):
    print("x" * (int(mb) << 20), "the end", flush=True)


def run(program):
    return subprocess.check_output(program, text=True)


def get_facts():
    return {
        "pid": os.getpid(),
        "cores": sorted(os.sched_getaffinity(0)),
        "environment": dict(os.environ),
        "cgroups": Path("/proc/self/cgroup").read_text(),
        "memory_mb": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20,
    }


def exit_with_error():
    print("exiting", flush=True)
    os._exit(3)


def dispatch_command(name, *arguments):
    return globals()[name](*arguments)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_reply(dispatch_command(*self.path.strip("/").split("/")))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        allocate(sys.argv[2] if sys.argv[2:] else 0)
        self.send_reply({"recs": {"ints": {"3": []}}})

    def send_reply(self, value):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()

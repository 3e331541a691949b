"""The `command` agent that stands in for a function: it passes lines to the function's process."""

import os
import socket
import sys
import threading


def main() -> None:
    port, token = os.environ["ADAPTIVE_RELAY"].split()
    caller = socket.create_connection(("127.0.0.1", int(port)))
    caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    caller.sendall(f"{token}\n".encode())

    def pass_requests() -> None:
        for request in sys.stdin.buffer:
            caller.sendall(request)
        os._exit(0)

    threading.Thread(target=pass_requests, daemon=True).start()
    for answer in caller.makefile("rb"):
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()
    os._exit(1)


if __name__ == "__main__":
    main()

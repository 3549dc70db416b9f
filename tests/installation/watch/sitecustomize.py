"""Every Python process with this folder on its path notes each host that it uses, and may reach none but this one."""

import os
import sys


def watch(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    # waitress parses its default address this way, though it never listens there.
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr") and arguments[0] != "0.0.0.0":
        host = arguments[0]
    else:
        return
    with open(os.environ["TEST_HOSTS_FILE"], "a") as file:  # noqa: PTH123
        print(host, file=file)
    if host not in ("127.0.0.1", "::1"):
        raise PermissionError(f"The tests let nothing reach {host}.")


sys.addaudithook(watch)

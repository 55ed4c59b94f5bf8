"""localstripe on a socket that it inherits, with nothing kept on disk."""

import socket
import sys

from aiohttp import web
from localstripe import resources, server

resources.Store.dump_to_disk = lambda _: None
web.run_app(server.app, sock=socket.socket(fileno=int(sys.argv[1])), print=None)

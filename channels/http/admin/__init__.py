"""The routes under `/admin`. Each needs the admin role, and none returns a word of messages or memory."""

from . import oversight, people, usage

routes = (*people.routes, *usage.routes, *oversight.routes)

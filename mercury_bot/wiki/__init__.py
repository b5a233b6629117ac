"""The wiki as one person sees it: the team's `curated/` pages and their own `personal/` ones."""

from mercury_bot.wiki.pages import Wiki
from mercury_bot.wiki.search import Found, Match

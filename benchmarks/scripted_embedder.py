"""An OpenAI-compatible embeddings server, which makes up its vectors."""

import sys
from pathlib import Path

from launch import listen

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.fakes.embeddings import FakeEmbeddings

if __name__ == "__main__":
    listen(FakeEmbeddings().app())

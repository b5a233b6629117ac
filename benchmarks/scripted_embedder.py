"""An OpenAI-compatible embeddings server, which makes up its vectors."""

from launch import listen

from tests.fakes.embeddings import FakeEmbeddings

if __name__ == "__main__":
    listen(FakeEmbeddings().app())

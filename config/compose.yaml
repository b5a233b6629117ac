# Two replicas, PostgreSQL and Chroma. Write .env beside this file, then: docker compose up --build -d
#
#   POSTGRES_PASSWORD=...        openssl rand -hex 24
#   MERCURY_SECRET_KEY=...       the same again
#   MERCURY_MODEL=openai:NAME    with its key, and any other variable that mercury.toml names
#   AUTH_STATIC_TOKENS='{"A-LONG-RANDOM-TOKEN": {"id": "owner"}}'
#
# Put a TLS proxy in front of both ports. It needs no sticky sessions.

name: mercury

x-replica: &replica
  build: { context: .., dockerfile: config/Dockerfile }
  env_file: .env
  environment:
    DATABASE_URL: postgresql://mercury@postgres/mercury
    # Beside the address, where no character needs escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    CHROMA_URL: http://chroma:8000
    MERCURY_SECRET_KEY: ${MERCURY_SECRET_KEY:?Set MERCURY_SECRET_KEY in .env}
    MERCURY_MODEL: ${MERCURY_MODEL:?Set MERCURY_MODEL in .env}
  depends_on:
    postgres: { condition: service_healthy }
    chroma: { condition: service_started }
  restart: unless-stopped
  # Keep this 10 s above MERCURY_STOP_GRACE_MS.
  stop_grace_period: 30s
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Each replica's volume holds only what can be made again, such as the embedder's download.
  mercury-1:
    <<: *replica
    ports: ["127.0.0.1:4100:4100"]
    volumes: ["mercury-1:/data"]

  mercury-2:
    <<: *replica
    ports: ["127.0.0.1:4101:4100"]
    volumes: ["mercury-2:/data"]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: mercury
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that first sets up the database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mercury]
      interval: 5s
      retries: 12
    restart: unless-stopped

  # Chroma asks for no password, so its port is not published.
  chroma:
    image: chromadb/chroma:1.5.9
    volumes: ["chroma:/data"]
    restart: unless-stopped

volumes:
  mercury-1:
  mercury-2:
  postgres:
  chroma:

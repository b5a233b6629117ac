"""Alembic's entry script, which runs the migrations on the connection that Mercury gives it."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()

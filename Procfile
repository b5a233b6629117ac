web: mercury serve --host "${HTTP_SURFACE_HOST:-0.0.0.0}" --port "${PORT:-4100}"

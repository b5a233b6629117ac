"""Exports in the shapes that ChatGPT and Claude write."""

import io
import json
import zipfile

MARCH_2024 = 1709283600.25


def node(role, *parts, kind="text", recipient="all", **metadata):
    content = {"content_type": kind, "parts": parts}
    return {"author": {"role": role}, "content": content, "recipient": recipient, "metadata": metadata}


def chatgpt(key, title, *messages):
    """Plain strings alternate between the person and the assistant. Messages are a minute apart."""
    mapping, parent = {"root": {"id": "root", "message": None, "parent": None}}, "root"
    for number, each in enumerate(messages):
        message = node(("user", "assistant")[number % 2], each) if isinstance(each, str) else each
        name = f"n{number}"
        mapping[name] = {
            "id": name,
            "parent": parent,
            "message": {"create_time": MARCH_2024 + 60 * number, **message},
        }
        parent = name
    return {"id": key, "title": title, "create_time": MARCH_2024, "mapping": mapping, "current_node": parent}


def claude(key, name, *messages):
    listed = [
        {
            "uuid": f"m{number}",
            "sender": ("human", "assistant")[number % 2],
            "created_at": f"2025-05-01T08:{number:02}:00.123456Z",
            **({"text": each} if isinstance(each, str) else each),
        }
        for number, each in enumerate(messages)
    ]
    return {"uuid": key, "name": name, "created_at": "2025-05-01T08:00:00Z", "chat_messages": listed}


def as_json(*conversations):
    return json.dumps(conversations).encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, each in files.items():
            archive.writestr(name, each)
    return content.getvalue()

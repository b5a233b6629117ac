"""The file in a Telegram message."""

from telegram import Message

from ..chat.platform import SharedFile


def files_in(message: Message) -> tuple[SharedFile, ...]:
    if message.photo:
        largest = max(message.photo, key=lambda size: size.width * size.height)
        return (SharedFile("photo.jpg", largest.file_id, "image/jpeg", largest.file_size or 0),)
    for file, unnamed in (
        (message.voice, "voice.ogg"),
        (message.audio, "audio"),
        (message.video, "video.mp4"),
        (message.document, "document"),
    ):
        if file:
            name = getattr(file, "file_name", None) or unnamed
            return (SharedFile(name, file.file_id, file.mime_type or "", file.file_size or 0),)
    return ()

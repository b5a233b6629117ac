"""Pictures and recordings, as the parsing process reads them."""

import io

from PIL import Image

from mercury_bot.attachments import parsing
from mercury_bot.attachments.workers import audio
from mercury_bot.attachments.workers.images import scale_image
from tests.attachments.samples import encoded, picture, problem_of, stored_sample, tone


def test_an_image_is_turned_upright_flattened_and_bounded():
    (exif := Image.Exif())[0x0112] = 6  # the camera was on its side
    upright = Image.open(io.BytesIO(scale_image(picture((4000, 2000), exif=exif), 20_000)))
    assert (upright.size, dict(upright.getexif())) == ((100, 200), {})
    clear = Image.open(io.BytesIO(scale_image(picture(kind="PNG", mode="RGBA"), 20_000)))
    assert (clear.size, clear.getpixel((0, 0))) == ((40, 30), (255, 255, 255))
    assert problem_of(scale_image, picture((9000, 9000), "PNG", "1"), 20_000) == "TOO_DEMANDING"


def test_a_photo_from_an_iphone_is_an_image():
    photo = stored_sample("red.heic")
    assert parsing.is_image(photo)
    red, green, _ = (image := Image.open(io.BytesIO(scale_image(photo, 20_000)))).getpixel((5, 5))
    assert (image.size, red > 240, green < 15) == ((64, 48), True, True)


def test_sound_is_decoded_unless_it_is_silent_or_too_long(monkeypatch):
    for container, codec in (("webm", "libopus"), ("mp4", "aac"), ("mp3", "mp3"), ("flac", "flac")):
        content = encoded(tone(1), container, codec)
        assert 30_000 < len(audio.decode_audio(content, parsing.sound_format(content, "audio/x"))) < 35_000
    assert parsing.sound_format(encoded(tone(1), "webm"), "video/webm") is None
    assert problem_of(audio.decode_audio, tone(1, loudness=0), "wav") == "NO_SPEECH"
    monkeypatch.setattr(audio, "LONGEST_SECONDS", 1)
    assert problem_of(audio.decode_audio, tone(2), "wav") == "TOO_LONG"

"""The reasons why an attached file cannot be read, and the exception that carries them."""

from enum import Enum, auto

from mercury_bot.i18n import N_


class FileProblem(Enum):
    TOO_LARGE = auto()
    NOT_FETCHED = auto()
    UNKNOWN_KIND = auto()
    CORRUPT = auto()
    ENCRYPTED = auto()
    TOO_DEMANDING = auto()
    NO_TEXT = auto()
    NO_OCR = auto()
    NO_FONT = auto()
    """Only a chart fails this way, and only the model is told."""
    CANNOT_SEE = auto()
    CANNOT_HEAR = auto()
    TOO_LONG = auto()
    NO_SPEECH = auto()
    NOT_TRANSCRIBED = auto()


class UnreadableFile(Exception):
    def __init__(self, problem: FileProblem) -> None:
        super().__init__(problem.name)
        self.problem = problem


TOO_MANY = N_("I can read at most {limit} files in one message.")

EXPLANATIONS = {
    FileProblem.TOO_LARGE: N_("“{name}” is too large. The limit is {megabytes} MB."),
    FileProblem.NOT_FETCHED: N_("I could not download “{name}”. Try sending it again."),
    FileProblem.UNKNOWN_KIND: N_(
        "I cannot read “{name}”. Send text, a PDF, an Office or OpenDocument file, a mail saved as .eml, "
        "an image or a voice note."
    ),
    FileProblem.CORRUPT: N_("“{name}” seems to be damaged, and I could not open it."),
    FileProblem.ENCRYPTED: N_("“{name}” is protected by a password. Send a copy without one."),
    FileProblem.TOO_DEMANDING: N_(
        "“{name}” takes too much memory or time to open. Send a smaller part of it."
    ),
    FileProblem.NO_TEXT: N_("I found no text in “{name}”."),
    FileProblem.NO_OCR: N_("“{name}” is a scan, and I cannot read scans: Tesseract is not installed here."),
    FileProblem.CANNOT_SEE: N_("This model cannot see images, so I could not look at “{name}”."),
    FileProblem.CANNOT_HEAR: N_("I cannot listen to “{name}”: the operator has not set up transcription."),
    FileProblem.TOO_LONG: N_("“{name}” is too long. I can listen to ten minutes at most."),
    FileProblem.NO_SPEECH: N_("I heard no speech in “{name}”."),
    FileProblem.NOT_TRANSCRIBED: N_("I could not transcribe “{name}”. The operator's log has the reason."),
}

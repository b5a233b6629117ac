"""Extracts a name from the answer to "What should I call you?", for models that cannot call tools."""

import re

_GREETING = r"hi|hello|hey|ciao|salve|buongiorno|hallo|guten tag|bonjour|salut|hola|olá|oi"
# Whatever follows one of these phrases is a name.
_NAMING = (
    r"(?:you can |you may |please |just )?call me|my name is|my name's"
    r"|mi chiamo|(?:puoi )?chiama(?:r)?mi|il mio nome è"
    r"|ich hei(?:ß|ss)e|mein name ist|nenne? mich|nennen sie mich"
    r"|je m'appelle|appele?l?[ez]+[- ]moi|(?:tu peux|vous pouvez) m'appeler|mon (?:pré)?nom est"
    r"|me llamo|ll[áa]mame|puedes llamarme|mi nombre es"
    r"|me chamo|chamo-me|(?:pode )?me chamar? de|me chame de|chama-me|(?:o )?meu nome é"
)
# These phrases may be followed by a mood ("I am tired"), so only a capitalised word counts as a name.
_BEING = (
    r"i am|i'm|it's|this is|(?:io )?sono|ich bin|je suis|(?:moi,? )?c'est|(?:yo )?soy|(?:eu )?sou(?: [ao])?"
)
_THANKS = r"please|thanks|thank you|grazie|per favore|bitte|danke|merci|gracias|por favor|obrigad[ao]"
_WORD = r"[^\W\d_][^\s\d_,;:!?¿¡/<>()]*"

_ANSWER = re.compile(
    rf"(?:¡?(?:{_GREETING})[\s,.!]+)?(?:(?P<naming>{_NAMING})\s+|(?P<being>{_BEING})\s+)?"
    rf"(?P<name>{_WORD}(?: {_WORD}){{0,3}}?)(?:,? (?:{_THANKS}))?[.!]*",
    re.IGNORECASE,
)
_NOT_A_NAME = re.compile(
    rf"(?:{_GREETING}|{_THANKS}|yes|no|nope|not|ok|okay|sure|help|test|skip|later|nothing|nobody|whatever|anything"
    r"|why|what|who|how|good|never|there|hmm+|stop|sì|si|non|niente|nessuno|aiuto|dopo|perché|come|ja|nein|nicht"
    r"|nichts|egal|hilfe|später|warum|wie|oui|rien|aide|pourquoi|comme|sí|nada|nadie|ayuda|luego|como|buen[oa]s"
    r"|sim|não|ninguém|ajuda|depois|bom|boa|mercury)(?![\w-])",
    re.IGNORECASE,
)
# After "call me", these words ask for a phone call, even when they are capitalised.
_WHEN_TO_CALL = re.compile(
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun|to)day|tomorrow|tonight|now|soon|asap|back|maybe|next|on|at)\b",
    re.IGNORECASE,
)
_PARTICLES = {"da", "de", "del", "della", "der", "di", "do", "dos", "du", "la", "le", "van", "von"}
_LONGEST_ANSWER = 100


def name_in(answer: str, was_asked: bool = True) -> str | None:
    """Returns a name only if the answer plainly is one, since a miss costs less than a wrong name."""
    answer = " ".join(answer[: _LONGEST_ANSWER + 1].replace("’", "'").split())
    found = _ANSWER.fullmatch(answer) if len(answer) <= _LONGEST_ANSWER else None
    if not found or _NOT_A_NAME.match(name := found["name"].rstrip(".")):
        return None
    words = [word for word in name.split() if word not in _PARTICLES]
    capitalised = bool(words) and not any(word[0].islower() for word in words)
    if not was_asked:  # Unprompted, "call me tomorrow" and "I am Italian" give no name.
        return name if capitalised and found["naming"] and not _WHEN_TO_CALL.match(name) else None
    lower_case_words = 2 if found["naming"] else 0 if found["being"] else 1
    return name if capitalised or len(name.split()) <= lower_case_words else None

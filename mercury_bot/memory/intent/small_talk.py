"""Recognises a message that only greets, thanks or agrees, for which nothing needs to be looked up."""

from mercury_bot.search.tokenizer import keywords

LONGEST_SMALL_TALK = 200
_WORDS = frozenset(
    keywords(
        """mercury hi hello hey yo hiya howdy there good morning afternoon evening night day today nice great
        cool awesome perfect fine well ok okay sure yes yeah yep nope thanks thank thx cheers lot bye goodbye
        see later tomorrow soon going goes things everyone everybody all lol haha wow sorry please welcome
        got makes sense sounds helpful helps appreciate really again happy weekend
        hallo guten morgen tag abend nacht danke vielen dank schön gut geht's gehts ja nein tschüss alles klar
        bonjour bonsoir salut merci beaucoup ça va bien oui non accord revoir bonne journée allez super
        hola buenos buenas días tardes noches gracias muchas tal estás vale sí adiós hasta luego
        ciao buongiorno buonasera grazie mille stai bene arrivederci perfetto
        olá oi bom boa dia tarde noite obrigado obrigada tudo bem tchau sim valeu"""
    )
)


def is_small_talk(message: str) -> bool:
    return len(message) <= LONGEST_SMALL_TALK and all(
        word in _WORDS or not word.isalnum() for word in keywords(message)
    )

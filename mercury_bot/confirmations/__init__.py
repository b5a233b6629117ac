"""Actions that wait for a person's confirmation, and the sites that need none."""

from mercury_bot.confirmations.consent import Action, Choice, Confirmed, Consent, Decision
from mercury_bot.confirmations.store import Confirmations, PendingAction, forget_results

__all__ = [
    "Action",
    "Choice",
    "Confirmations",
    "Confirmed",
    "Consent",
    "Decision",
    "PendingAction",
    "forget_results",
]

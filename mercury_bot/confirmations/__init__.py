"""Actions that wait for a person's word."""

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

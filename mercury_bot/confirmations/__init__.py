"""Actions that wait for a person's confirmation, and the sites that need none."""

from mercury_bot.confirmations.pending_actions import (
    Action,
    Choice,
    Confirmations,
    Confirmed,
    Consent,
    Decision,
    PendingAction,
    forget_results,
)

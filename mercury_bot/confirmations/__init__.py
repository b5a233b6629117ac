"""Actions that wait for a person's confirmation, and the sites that need none."""

from mercury_bot.confirmations.pending_actions import (
    OFFER,
    Action,
    Choice,
    Confirmations,
    Confirmed,
    Consent,
    ConsumedAction,
    Decision,
    PendingAction,
    Proposal,
    RefusedWithProposal,
    forget_results,
)

"""Withdrawal, purging of recruitment ids, and redaction of those ids in free text."""

from study.privacy.erasure import (
    empty_journal,
    erase_again,
    erased_tokens,
    ledger,
    note_erased,
    purge_recruitment_ids,
    withdraw,
)

__all__ = [
    "empty_journal",
    "erase_again",
    "erased_tokens",
    "ledger",
    "note_erased",
    "purge_recruitment_ids",
    "withdraw",
]

"""The cases of upstream's suite that do not apply to Nereid. They still run, and count here only if they fail."""

import re

PRIVATE = "upstream's private objects"
HARDWARE = "another vendor's or a later GPU"
LIFTED = "a refusal that Nereid lifts"

# (the case, the failure, the reason). Both are regular expressions, so that any other failure still counts.
_RULES: list[tuple[str, str, str]] = []


def reason_for(case: str, failure: str) -> str | None:
    for case_pattern, failure_pattern, reason in _RULES:
        if re.search(case_pattern, case) and re.search(failure_pattern, failure):
            return reason
    return None

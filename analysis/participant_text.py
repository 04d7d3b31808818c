"""Sentences on the sample, which the findings, the methods and the datasheet share."""

from analysis.evidence import Fieldwork, Flow
from analysis.notation import count, listed

FLAG_LABELS = {
    "failed-checks": "failing attention checks",
    "speeding": "speeding",
    "straight-lining": "giving nearly always one score",
}


def describe_flags(flow: Flow) -> tuple[str, str]:
    """Return a sentence on how many analysed participants were flagged, and one with the count of each flag."""
    analysed = count(flow.finished + flow.unfinished, "analysed participant")
    if not flow.flagged:
        return "No analysed participant was flagged." if flow.finished + flow.unfinished else "", ""
    counts = listed(f"{flow.flags[flag]:,} for {label}" for flag, label in FLAG_LABELS.items() if flow.flags.get(flag))
    return (
        f"{flow.flagged:,} of the {analysed} {'was' if flow.flagged == 1 else 'were'} flagged and not excluded.",
        f"The flags were: {counts}.",
    )


def describe_stopping(metadata: Fieldwork) -> str:
    """Return the caveat on optional stopping if the sample is not of its planned size, otherwise an empty string."""
    finished, planned = metadata.flow.finished, metadata.protocol.recruitment.participants
    if not metadata.protocol_hash or finished == planned:  # a pilot or a draft has no planned size to meet
        return ""
    if finished > planned:
        status = f"The analysis has {count(finished, 'finished participant')}, more than the {planned:,} planned."
    elif metadata.collecting:
        status = f"Interim: {finished:,} of the {planned:,} planned participants have finished."
    else:
        status = f"The study was closed with {finished:,} of the {planned:,} planned participants finished."
    return f"{status} The p-values hold only if the decision to stop does not depend on them."

"""The words of `fleet doctor`, which the command, the server and the workers share."""

from enum import StrEnum
from typing import TypedDict


class Verdict(StrEnum):
    """From the best to the worst."""

    OFF = "off"  # there is nothing to work: no gates, say
    OK = "ok"
    HINT = "hint"  # it works, and could work better
    UNPROVEN = "unproven"  # nothing is known to be wrong, and nothing shows that it works
    FAILED = "failed"


class Topic(StrEnum):
    HOOKS = "hooks"
    CONTEXT = "context"
    GATES = "gates"
    AUTOPILOT = "autopilot"


class Finding(TypedDict):
    """What is known of one part of an agent."""

    topic: Topic
    verdict: Verdict
    problem: str
    evidence: str
    mend: str


class Check(TypedDict):
    """Its verdict, problem and mend are those of its worst finding, if it has findings."""

    subject: str
    ok: bool
    problem: str
    mend: str
    verdict: Verdict
    findings: list[Finding]


def ok(topic: Topic, evidence: str) -> Finding:
    return Finding(topic=topic, verdict=Verdict.OK, problem="", evidence=evidence, mend="")


def off(topic: Topic, evidence: str, mend: str = "") -> Finding:
    return Finding(topic=topic, verdict=Verdict.OFF, problem="", evidence=evidence, mend=mend)


def hint(topic: Topic, evidence: str, mend: str) -> Finding:
    return Finding(topic=topic, verdict=Verdict.HINT, problem="", evidence=evidence, mend=mend)


def unproven(topic: Topic, evidence: str, mend: str = "") -> Finding:
    problem = f"No evidence yet for its {topic}."
    verdict = Verdict.UNPROVEN
    return Finding(topic=topic, verdict=verdict, problem=problem, evidence=evidence, mend=mend)


def failed(topic: Topic, problem: str, evidence: str, mend: str = "") -> Finding:
    verdict = Verdict.FAILED
    return Finding(topic=topic, verdict=verdict, problem=problem, evidence=evidence, mend=mend)


def works(verdict: Verdict) -> bool:
    return verdict not in (Verdict.UNPROVEN, Verdict.FAILED)


def check(subject: str, problem: str = "", mend: str = "") -> Check:
    """It has failed if there is a problem."""
    return Check(
        subject=subject,
        ok=not problem,
        problem=problem,
        mend=mend if problem else "",
        verdict=Verdict.FAILED if problem else Verdict.OK,
        findings=[],
    )


def summed_up(subject: str, findings: list[Finding]) -> Check:
    worst = max(findings, key=lambda finding: list(Verdict).index(finding["verdict"]))
    return Check(
        subject=subject,
        ok=works(worst["verdict"]),
        problem=worst["problem"],
        mend=worst["mend"],
        verdict=worst["verdict"],
        findings=findings,
    )

"""Does a fleet get through the night? Four real agents, a mock model, and nobody present.

night     ends in a seeded order, on a new install
without   the same night with no hooks and no service
calm      turns, handoffs and deliberate quits, which must open no episode
notice    how soon each kind of attention is shown
"""

import argparse
import statistics
import time

from benchmarks import night_calm, night_notice, print_table
from tests.support.night import KILLED_SERVICE, Night
from tests.support.night_ends import OWN_ENDS, KilledTmux, scenes
from tests.support.night_keepers import GIVEN_UP_AFTER, HURRIED, FleetHandoffs, Nobody

LABELS = [*(end.label for end in OWN_ENDS), KilledTmux.label, KILLED_SERVICE]
COLUMNS = [
    "End",
    "Times",
    "Working by itself",
    "and with its words",
    "Has its words, once prompted",
    "Another's words",
    "Typed twice",
    "Median s",
    "Longest s",
]
ON_EITHER_NIGHT = """\
Claude Code has a subscription, and Codex is a release behind. A weekly limit names a reset that is
three days away, and the mock lifts it after seconds. tmux records each key with its screen.
Words are the task and two instructions, each typed as a prompt, and looked for word for word in
the model's first request after the end. The CLIs try a failed request once more, not for minutes.
The mock's summary and snapshot hold none of the words. So this shows what is sure to survive,
and not how often a real model's summary would keep them."""
WITH_US = f"""\
So that a night fits into minutes:
{" ".join(f"{name}={value}" for name, value in HURRIED.items())} (the defaults are 3 and 60),
and the stored reset of a weekly limit is moved to when the mock lifts it. No other setting is changed."""
WITHOUT_US = f"""\
A planned handoff is its bare command, typed by a script, and a killed service is only the end
that came with it. An agent that did nothing for {GIVEN_UP_AFTER} s while its model would answer counts as stopped,
unless it is counting down to go on by itself. The keys are all the script's own. It closed a limit's menu
or resumed the agent's own conversation, prompted it, and typed again any words it had lost."""


def row(label, outcomes):
    working = [each for each in outcomes if each.is_working]
    seconds = [each.seconds for each in working]
    return [
        label,
        len(outcomes),
        len(working),
        sum(each.has_its_words for each in working),
        sum(each.has_its_words for each in outcomes),
        sum(each.has_others_words for each in outcomes),
        sum(each.was_typed_twice for each in outcomes),
        f"{statistics.median(seconds):.1f}" if seconds else "",
        f"{max(seconds):.1f}" if seconds else "",
    ]


def print_outcomes(outcomes):
    groups = {label: [each for each in outcomes if each.label == label] for label in LABELS}
    for runtime in ("claude", "codex"):
        groups[f"All, {runtime}"] = [each for each in outcomes if each.agent.runtime == runtime]
    groups["All"] = outcomes
    print_table(COLUMNS, [row(label, group) for label, group in groups.items()])


def tell_of(outcome):
    print(time.strftime("%H:%M:%S"), outcome, flush=True)


def tell_with_its_story(outcome):
    tell_of(outcome)
    if outcome.story:
        print(outcome.story, flush=True)


def run_night(night, options, conditions):
    began = time.monotonic()
    try:
        night.run(scenes(options.seed, options.ends))
    finally:
        print_outcomes(night.outcomes)
    for outcome in night.outcomes:
        if outcome.was_typed_twice or outcome.has_others_words:
            print(outcome)
    print(f"Dialogs answered: {night.answered_dialogs}")
    for (place, key), count in sorted(night.keys.items()):
        print(f"{key} at {place}: {count}")
    print(f"Seed {options.seed}, {(time.monotonic() - began) / 60:.1f} minutes.")
    print(ON_EITHER_NIGHT, conditions, sep="\n")


def with_us(options):
    night = Night(FleetHandoffs(), tell_with_its_story)
    run_night(night, options, WITH_US)
    if "Traceback" in night.log:
        print(f"The service logged:\n{night.log}")


def without_us(options):
    run_night(Night(Nobody(), tell_of), options, WITHOUT_US)


MODES = {
    "night": with_us,
    "without": without_us,
    "calm": lambda options: night_calm.run(options.seed, options.ends),
    "notice": lambda options: night_notice.run(options.kinds),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", nargs="?", choices=MODES, default="night")
    parser.add_argument("--ends", type=int, default=200, help="or, for calm, events")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kinds", nargs="+", choices=night_notice.KINDS, help="for notice")
    options = parser.parse_args()
    MODES[options.mode](options)

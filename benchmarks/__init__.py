"""Each figure is a ratio to a baseline of the same run. docs/performance.md has the results."""

import statistics
import time
from contextlib import suppress

import psutil


def timed(action, times=1):
    """The median, in milliseconds."""
    samples = []
    for _ in range(times):
        start = time.perf_counter()
        action()
        samples.append(1000 * (time.perf_counter() - start))
    return statistics.median(samples)


def compare(label, ours, baseline, target):
    print(
        f"{label}: {ours:.1f} ms against {baseline:.1f} ms, ratio {ours / baseline:.2f} (target {target})",
        flush=True,
    )


def cpu_percent(processes, seconds):
    """Of one core, with the children that they waited for, such as tmux clients."""

    def used():
        total = 0
        for process in processes:
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        return total

    before = used()
    time.sleep(seconds)
    return 100 * (used() - before) / seconds


def family(service, name="up"):
    top = psutil.Process(service.processes[name].pid)
    return [top, *top.children(recursive=True)]


def print_table(columns, rows):
    """In Markdown, ready for the docs."""
    lines = [[str(cell) for cell in row] for row in [columns, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = [cell.ljust(width) for cell, width in zip(line, widths, strict=True)]
        print(f"| {' | '.join(cells)} |", flush=True)

"""Prints one workload's rounds as a table."""

from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Round:
    cpu_seconds_per_request: float
    requests_per_second: float
    p99_seconds: float
    memory_bytes: int


def spread(values: list[float], digits: int) -> str:
    return f"{median(values):,.{digits}f} ({min(values):,.{digits}f}-{max(values):,.{digits}f})"


def print_table(results: dict[str, list[Round]], baseline: str) -> None:
    """Each ratio is taken within one round, so that a machine whose speed drifts moves both of its terms."""
    rows = [["", "CPU us/request", f"CPU vs {baseline}", "requests/s", "p99 ms", "memory MiB"]]
    for name, rounds in results.items():
        pairs = zip(rounds, results[baseline], strict=True)
        rows.append(
            [
                name,
                spread([one.cpu_seconds_per_request * 1e6 for one in rounds], 1),
                spread([one.cpu_seconds_per_request / other.cpu_seconds_per_request for one, other in pairs], 2),
                spread([one.requests_per_second for one in rounds], 0),
                spread([one.p99_seconds * 1e3 for one in rounds], 2),
                f"{max(one.memory_bytes for one in rounds) / (1 << 20):.1f}",
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(
            "  " + "   ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip(), flush=True
        )

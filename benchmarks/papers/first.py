"""Werner and Lommatzsch's table and memory by load, on Globo: `python -m benchmarks.papers.first`."""

from typing import Any

from matplotlib.figure import Figure

import newsarena
from benchmarks.figure import QUICK, require_real_log
from benchmarks.papers import save_chart

HARDWARE = "cores=1,memory=2GB"
# The paper's user CTR (%), global CTR (%), CPU (%), requests held and memory (MB), from its Fig. 4.
PAPER = {
    "most_popular": (4, 80, 11, 5000, 640),
    "reddit": (2, 87, 11, 5500, 480),
    "item_to_item": (8, 12, 12, 1000, 800),
    "most_recent": (8, 70, 8, 6300, 400),
    "user_based": (17, 76, 100, 200, 2000),
}
PAPERS_PARAMETERS = {"most_popular": {"window_s": 3 * 3600}}
QUALITY: dict[str, Any] = {"max_views": 300} if QUICK else {}
SEARCH: dict[str, Any] = (
    {"step_s": 1, "start_rate": 100, "max_rate": 100, "warmup": 0} if QUICK else {"step_s": 1.5}
)


def main() -> None:
    log = newsarena.open_log(require_real_log("globo/three-hours.csv"))
    chart = Figure(figsize=(7, 3.6), layout="constrained")
    axes = chart.subplots()
    print(
        "| algorithm | `ctr` | user CTR | global CTR | CPU at 1,000 messages/s | requests/s held | memory |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, (user, overall, cpu, held, memory) in list(PAPER.items())[: 1 if QUICK else None]:
        config = {"algorithm": name, "fallback": False, **PAPERS_PARAMETERS.get(name, {})}
        quality = newsarena.replay(log, config, hardware=HARDWARE, **QUALITY)
        search = newsarena.replay(log, config, "short_ram", hardware=HARDWARE, **SEARCH)
        requests = (search.capacity or 0) * search.requests / search.messages
        print(
            f"| `{name}` | {quality.ctr:.4f} | {quality.user_ctr:.1%} ({user}%) "
            f"| {quality.global_ctr:.0%} ({overall}%) | {search.steps[0].cpu_percent:.0f}% ({cpu}%) "
            f"| {'≥ ' * search.capacity_at_least}{round(requests, -2):,.0f} ({held:,}) "
            f"| {search.rss_mean_mb:.0f} MiB ({memory:,} MB) |",
            flush=True,
        )
        steps = [step for step in search.steps if step.held]
        axes.plot(
            [step.load for step in steps], [step.rss_peak_mb or 0 for step in steps], marker=".", label=name
        )
    axes.set(
        xlabel="Load held (messages a second)",
        ylabel="Peak resident memory (MiB)",
        ylim=(0, None),
        xlim=(0, None),
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    save_chart(chart, "memory-by-load.png", dpi=110)


if __name__ == "__main__":
    main()

"""Steady churn with browsers connected, to see whether anything grows."""

import asyncio

from benchmarks.report import Report, progress
from benchmarks.soak.churn import JOBS_A_SECOND, PAGES, SOCKETS, Churn
from benchmarks.soak.site import installation
from benchmarks.trial import Run

_SECONDS = 30 * 60


def steady(run: Run) -> Report:
    seconds = run.scaled(_SECONDS)
    title = f"{seconds:,} s of {JOBS_A_SECOND} jobs a second, with {len(PAGES)} pages and {SOCKETS} sockets"
    progress("soak, starting")
    try:
        with installation() as site:
            link = site.web.command("sign-in-link", "administrator", "--url", site.web.url).strip()
            progress(f"soak, {seconds} s")
            series = asyncio.run(Churn(site, seconds).run(link))
    except Exception as error:  # Of a server, the browser or any of several tasks.
        run.failures.append(f"soak: {error!r}")
        return Report(title, ("",), [], [])
    return Report(title, ("", "First third", "Middle", "Last", "Highest"), series.rows(), series.targets())

"""A run from its start to its end, by the raw loop or by the Agent SDK."""

from harness.models.interrupts import as_stop
from harness.research.bundle import WRITTEN, BundleEnding
from harness.research.bundle.run import BundleRun


async def gather(run: BundleRun) -> BundleEnding:
    """However it ends, the bundle holds what was gathered, and the trace says why it ended."""
    run.record(
        "start",
        run_id=run.id,
        topic=run.choices.question,
        path="sdk" if run.options.sdk else "raw",
        model=run.choices.model,
        toolkit=run.choices.toolkit,
        max_iterations=run.max_iterations,
        max_cost_usd=run.meter.limit_usd,
    )
    try:
        await _follow_path(run)
        ending = BundleEnding(WRITTEN, "the bundle is complete")
    except BaseException as error:
        stop = as_stop(error)
        ending = BundleEnding(stop.label, run.secrets.redact_text(stop.detail))
    run.notebook.save()
    run.record(
        "end",
        status=ending.status,
        detail=ending.detail,
        sources=len(run.notebook.sources),
        claims=len(run.notebook.claims),
        **run.meter.summary(),
    )
    return ending


async def _follow_path(run: BundleRun) -> None:
    # Each path needs packages that the other does not.
    if run.options.sdk:
        from harness.research.bundle.sdk import delegate

        await delegate(run)
    else:
        from harness.research.bundle.loop import loop

        await loop(run)

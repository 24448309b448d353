"""Delivers a finished run: for review or, where that was asked for and is allowed, directly."""

from harness.contract.trigger import DeliveryMode
from harness.delivery.push import push_for_review
from harness.delivery.record import FinishedRun
from harness.run.journal import Journal
from harness.state.project import Project
from harness.state.remote_state import Evidence


def deliver(run: FinishedRun, journal: Journal, project: Project) -> Evidence:
    evidence = _push(run, journal, project)
    if run.sweep:
        from harness.delivery.progress_ref import withdraw_progress

        withdraw_progress(run.claim.plan.task_id, journal, project)
    return evidence


def _push(run: FinishedRun, journal: Journal, project: Project) -> Evidence:
    project.remote.push_lfs(run.work.lfs_objects)
    if run.claim.plan.delivery_mode != DeliveryMode.DIRECT:
        return push_for_review(run, None, journal, project)
    from harness.delivery.direct import NeedsReview, push_directly

    try:
        return push_directly(run, journal, project)
    except NeedsReview as why:
        return push_for_review(run, str(why), journal, project)

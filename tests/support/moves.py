"""The ways in which people move a project, or rewrite its history."""

import json

REFSPECS = ("refs/harness/*", "refs/heads/harness/*")


def publish(lab, task_id, *flags, **options):
    """With `harness publish`, which leaves a receipt. The engine counts its launches."""
    command = f"echo {task_id} >> {lab.outside}/launches; echo done > reports/{task_id}"
    arguments = ("--id", task_id, "--command", command, "--gate", "true", *flags)
    return lab.harness("publish", f"Try {task_id}", *arguments, **options)


def move(lab, how):
    """Points the project at a copy of its remote, and returns the old one."""
    old = lab.remote
    lab.remote = old.with_name(f"copy-of-{old.name}")
    if how == "base only":
        lab.git("init", "--quiet", "--bare", str(lab.remote))
        lab.git("push", "--quiet", str(lab.remote), "main", cwd=old)
    else:
        lab.git("clone", "--quiet", f"--{how}", str(old), str(lab.remote))
    lab.git("remote", "set-url", "origin", str(lab.remote))
    return old


def bring_the_refs(lab, old):
    """What the hint says. A bare remote holds all that a mirror clone of it would."""
    lab.git("push", "--quiet", str(lab.remote), *REFSPECS, cwd=old)


def squash(lab, **variables):
    """Replaces all of history with one commit."""
    lab.pull()
    commit = lab.git("commit-tree", "-m", "Start afresh", "HEAD^{tree}", **variables)
    lab.git("reset", "--quiet", commit)
    lab.git("push", "--quiet", "--force")


def fresh_machine(lab):
    lab.environment["HARNESS_STATE_DIR"] += "-next"


def full_status(lab):
    status = json.loads(lab.harness("status", "--json").stdout)
    status["tasks"] = {task["task_id"]: task for task in status["tasks"]}
    status["states"] = {name: task["state"] for name, task in status["tasks"].items()}
    return status

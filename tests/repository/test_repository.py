"""The worker in people's real clones, with their settings, submodules and LFS."""

import hashlib

import pytest

from tests.support.files import write_files
from tests.support.github_fake import TOKEN
from tests.support.lab import passing
from tests.support.needs import need_program


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_persons_clone_is_untouched_to_the_byte(lab):
    lab.publish("TASK-1", **passing("test ! -e unpushed.txt"))
    lab.commit({"unpushed.txt": "mine"})
    write_files(lab.root, {"README.md": "edited", "staged.txt": "x", "new.txt": "y"})
    lab.git("add", "staged.txt")
    before = contents(lab.root) | contents(lab.folder / "home")

    lab.run_worker()
    lab.status()

    assert contents(lab.root) | contents(lab.folder / "home") == before


def test_a_shallow_detached_stale_clone_with_lock_files_works(lab):
    lab.publish("TASK-1", **passing())
    lab.status()
    clone = lab.clone("shallow", "--depth=1")
    lab.git("switch", "--quiet", "--detach", cwd=clone)
    lab.publish("TASK-2", **passing())
    (mirror,) = lab.state.glob("projects/*/mirror.git")
    write_files(clone, {".git/index.lock": "", ".git/shallow.lock": "", ".git/config.lock": ""})
    write_files(mirror, {"refs/seen/base.lock": "", "packed-refs.lock": ""})

    lab.run_worker(cwd=clone / "docs")

    assert lab.launches == ["TASK-1", "TASK-2"]


def test_hostile_git_settings_change_nothing(lab):
    lab.publish(
        "TASK-1", **passing("printf 'a\\r\\n' > reports/é.txt; git add -A; git commit -qm x")
    )
    hooks = lab.folder / "hooks"
    for name in ("pre-commit", "pre-push", "post-checkout", "reference-transaction", "pre-receive"):
        write_files(hooks, {name: "#!/bin/sh\nread x < /dev/tty; exit 1"})
        (hooks / name).chmod(0o755)
    write_files(hooks, {"ignore": "*.txt"})
    for key, value in {
        "core.hooksPath": hooks,
        "core.excludesFile": hooks / "ignore",
        "core.autocrlf": "true",
        "core.pager": "sleep 900",
        "commit.gpgSign": "true",
        "push.gpgSign": "true",
        "log.showSignature": "true",
        "color.ui": "always",
        "remote.origin.mirror": "true",
        "safe.bareRepository": "explicit",
    }.items():
        lab.git("config", "--global", key, str(value))

    lab.run_worker(GIT_DIR="/nowhere", GIT_INDEX_FILE="/nowhere", GIT_NAMESPACE="x", LC_ALL="de_DE")

    (lab.folder / "home/.gitconfig").unlink()
    assert lab.record()["files"][0]["sha256"] == hashlib.sha256(b"a\r\n").hexdigest()


def test_the_users_own_credential_helper_and_url_rules_keep_working(lab, github):
    lab.publish("TASK-1", **passing())
    lab.git("remote", "set-url", "origin", "work:study")
    lab.git("config", "--global", f"url.{github.url}/lab/.insteadOf", "work:")
    assert "your git login" in lab.run_worker(code=2).said

    helper = f"!f() {{ echo username=x-access-token; echo password={TOKEN}; }}; f"
    lab.git("config", "credential.helper", helper)
    lab.run_worker()

    assert len(github.pulls) == 1


def test_the_base_branch_is_the_remotes_default_whatever_its_name(lab):
    lab.git("branch", "--move", "trunk")
    lab.git("push", "--quiet", "--set-upstream", "origin", "trunk")
    lab.remote_git("symbolic-ref", "HEAD", "refs/heads/trunk")

    assert lab.run_task(**passing(), base_branch="trunk")["base_branch"] == "trunk"


def test_line_ending_rules_apply_and_the_checksum_is_of_what_is_stored(lab):
    lab.push({".gitattributes": "*.csv text\n*.bat text eol=crlf\n", "harness/run.bat": "a\n"})

    record = lab.run_task(**passing("printf 'a\\r\\n' > reports/t.csv; touch harness/run.bat"))

    assert [each["sha256"] for each in record["files"]] == [hashlib.sha256(b"a\n").hexdigest()]


def test_the_engine_and_the_gate_see_submodules(any_lab):
    lab, library = any_lab, any_lab.folder / "library"
    lab.git("init", "--quiet", str(library))
    lab.commit({"tool.txt": "from the library"}, cwd=library)
    lab.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "../library", "lib")
    lab.push({})

    record = lab.run_task(
        "cp lib/tool.txt reports/; echo x > lib/tool.txt", "grep library lib/tool.txt"
    )

    assert lab.delivered("reports/tool.txt") == "from the library"
    assert record["withheld"] == [{"path": "lib/tool.txt", "reason": "it is inside a submodule"}]


@pytest.mark.parametrize("isolated", [False, True])
def test_lfs_files_are_seen_and_stay_lfs_files(lab, isolated, request):
    need_program("git-lfs")
    if isolated:
        request.getfixturevalue("sandboxed")
    lab.git("lfs", "install")
    lab.git("lfs", "track", "*.bin")
    lab.push({"data.bin": "real content\n"})
    lab.set_policy(file_bytes=5)

    record = lab.run_task(
        "cat data.bin data.bin > reports/new.bin; git add -A", "grep -q real reports/new.bin"
    )

    assert lab.delivered("reports/new.bin").startswith("version https://git-lfs")
    expected = b"real content\n" * 2
    assert [each["sha256"] for each in record["files"]] == [hashlib.sha256(expected).hexdigest()]
    assert (
        lab.clone("review", "--branch", "harness/TASK-1") / "reports/new.bin"
    ).read_bytes() == expected

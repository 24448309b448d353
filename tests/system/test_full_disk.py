import errno
import shlex
from pathlib import Path

import pytest

from harness.system.disk import open_copy
from harness.system.errors import as_error
from harness.system.full_disk import git_found_full
from tests.support.lab import HARNESS, passing
from tests.support.needs import need_working

IN_OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def on_small_disk(lab, folder, options, script):
    """Runs a script with `folder` on a disk of its own. Returns what each `h` in it said."""
    need_working(*IN_OWN_MOUNTS, "true")
    folder.mkdir(exist_ok=True)
    prelude = f"""
cp -a {folder} {lab.folder}/copy; mount -t tmpfs -o {options} none {folder} || exit
cp -a {lab.folder}/copy/. {folder}
h() {{ {shlex.join(HARNESS)} "$@" 2>&1; echo "exit $?"; echo ====; }}
fill() {{ cat /dev/zero > {folder}/filler 2>/dev/null; }}
use_inodes() {{ mkdir {folder}/filler; touch {folder}/filler/{{1..400}} 2>/dev/null; }}
free() {{ rm -r {folder}/filler; }}
"""
    return lab.expect([*IN_OWN_MOUNTS, "bash", "-c", prelude + script], 0).stdout.split("====")


def test_a_full_state_folder_is_named_and_not_blamed_on_the_network(lab):
    script = """
h status; git commit -q --allow-empty -m Moved; git push -q
fill; h status; h clean; free; use_inodes; h status; free
h status; fill; h publish Next --command true; free
"""
    _, fetch, clean, inodes, freed, commit, _ = on_small_disk(
        lab, lab.state, "size=4m,nr_inodes=300", script
    )

    for said in (fetch, inodes, commit):
        assert "this machine's disk is full" in said and "network" not in said
        assert f"{lab.state}, which holds the state folder" in said and "exit 2" in said
    assert "no inodes left" in inodes
    assert "exit 0" in clean and "exit 0" in freed


def test_a_full_remote_is_named_and_spends_no_id(lab):
    lab.publish("TASK-1", **passing())
    script = "fill; h publish Next --command true; h run; free; use_inodes; h run; free; h run"

    *failed, freed, _ = on_small_disk(lab, lab.remote, "size=4m,nr_inodes=400", script)

    for said in failed:
        assert "the remote's disk is full" in said and "hint: free space on the machine" in said
    assert "TASK-1: PASS" in freed


def test_an_engine_that_failed_for_a_full_disk_says_so_even_if_its_log_could_not(unsandboxed):
    lab = unsandboxed
    lab.publish("LOUD", "echo 1 > /dev/full")
    lab.publish("SILENT", f"cat /dev/zero > {lab.state}/filler 2>/dev/null")

    ran, _, _ = on_small_disk(lab, lab.state, "size=120m", "h run; free; h recover")

    assert "SILENT is not delivered yet: this machine's disk is full" in ran
    assert "a disk was full, as its log says" in lab.record("LOUD")["reason"]
    assert lab.record("SILENT")["reason"].endswith("state folder was full")


def test_a_failed_write_names_the_file_and_so_the_disk():
    with pytest.raises(OSError) as failure, open_copy(Path("/dev/full")) as file:
        file.write(b"weights")

    assert "which holds /dev/full" in as_error(failure.value).message


def test_a_quota_and_the_artifact_store_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_ARTIFACT_STORE", str(tmp_path / "store"))

    error = as_error(OSError(errno.EDQUOT, "Disk quota exceeded", str(tmp_path / "store/a/b")))

    assert "your quota is used up" in error.message and "the artifact store" in error.message
    assert "HARNESS_ARTIFACT_STORE" in error.hint


def test_git_says_whose_disk_it_was(tmp_path):
    said = b"fatal: write error: No space left on device"

    assert git_found_full(tmp_path, said).message.startswith("this machine's disk is full")
    assert git_found_full(tmp_path, b"remote: " + said).message.startswith("the remote's disk")
    assert git_found_full(tmp_path, b"fatal: bad object") is None


def test_output_that_a_full_disk_cuts_short_is_not_lost_in_silence(lab):
    done = lab.call(["bash", "-c", f"{shlex.join(HARNESS)} status --json > /dev/full"])

    assert "the disk that it goes to is full" in done.stderr

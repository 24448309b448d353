import json

from tests.support.files import write_files


def hints(lab, command, gate="true"):
    done = lab.harness("try", "--command", command, "--gate", gate, "--json", code=1)
    return json.loads(done.stdout)["record"].get("hints", [])


def test_a_run_that_fails_on_a_hidden_path_names_the_line_that_mends_it(sandboxed):
    lab = sandboxed
    write_files(lab.folder, {"home/my data/n.csv": "7\n"})
    lab.set_policy(read_paths=["/usr"])
    read = f"cat '{lab.folder}/home/my data/n.csv' > reports/n"

    record = lab.run_task(read, "true", code=1)

    line = 'read_paths = ["/usr", "~/my data"]'
    assert record["hints"] == [
        f"the sandbox hides ~/my data: under [engine] in AUTONOMY_POLICY.md, set {line}; "
        "then commit and push"
    ]
    assert line in lab.said
    assert line in lab.delivered("HARNESS_OUTBOX.md")
    lab.set_policy(read_paths=json.loads(line.partition(" = ")[2]))
    assert lab.run_task(read, "true", task_id="TASK-2")["outcome"] == "PASS"


def test_a_gate_that_cannot_write_is_told_of_write_paths(sandboxed):
    lab = sandboxed
    cache = lab.folder / "cache"
    cache.mkdir()
    lab.set_policy(read_paths=[str(cache)])

    [hint] = hints(lab, "true", gate=f"touch {cache}/new")

    assert f"set write_paths = {json.dumps([str(lab.outside), str(cache)])};" in hint


def test_a_file_that_only_the_checkout_has_is_named_with_its_remedy(sandboxed):
    lab = sandboxed
    lab.push({".gitignore": "data/\n", "notes.txt": ""})
    write_files(lab.root, {"data/raw.csv": "1\n"})

    found = hints(lab, f"cat data/raw.csv {lab.root}/notes.txt")

    assert found[0].endswith("a task has a clone of its own: write notes.txt")
    assert found[1].startswith("data/raw.csv is in the worker's checkout, and not in git")


def test_no_hint_offers_credentials_the_home_the_state_or_what_is_nowhere(sandboxed):
    lab = sandboxed
    home = lab.folder / "home"
    logins = [".ssh/id_ed25519", ".pypirc", ".cache/huggingface/token"]
    write_files(home, dict.fromkeys(logins, ""))
    write_files(lab.state, {"private.txt": ""})
    named = [home, lab.state / "private.txt", "/no/such/file", "x" * 300]
    named += [home / login for login in logins]

    command = "; ".join(f"echo \"No such file: '{path}'\"" for path in named)

    assert hints(lab, f"{command}; exit 1") == []

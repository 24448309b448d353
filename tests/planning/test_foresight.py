import json

from tests.support.files import write_files


def warnings(lab, command, *flags):
    done = lab.harness("publish", "--command", command, *flags, "--dry-run", "--json")
    return " ".join(json.loads(done.stdout)["warnings"])


def test_publishing_warns_of_what_would_stop_the_task_on_this_machine(lab):
    write_files(lab.root, {"data/a.csv": "1\n", "data/b.csv": "2\n", "reports/old.csv": ""})
    lab.harness("source", "add", "data/a.csv", "--id", "SRC-A")
    lab.commit({".gitignore": "*.csv\n", "read.py": "open('data/b.csv')\n"})
    lab.push({})

    assert warnings(lab, "cat data/a.csv > reports/old.csv") == ""
    assert "names data/b.csv, which git ignores" in warnings(lab, "python3 read.py")
    assert "raed.py, which is not in the repository" in warnings(lab, "python3 raed.py")
    assert '"simulate-lab", which is not on PATH' in warnings(lab, "simulate-lab")
    assert warnings(lab, "simulate-lab", "--runs-on", "cluster") == ""
    assert warnings(lab, "simulate-lab", "--engine", "claude") == ""
    write_files(lab.root, {"data/a.csv": "3\n"})
    assert "SRC-A has changed" in warnings(lab, "true", "--source", "SRC-A")

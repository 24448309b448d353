"""The `harness` command in an empty folder, with no project."""

import json
import os
import sys

from harness.cli import terminal


class Alone:
    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self._monkeypatch, self._capsys = folder, monkeypatch, capsys
        folder.mkdir()
        monkeypatch.chdir(folder)
        monkeypatch.setattr(terminal, "_secrets", list(terminal._secrets))

    def __call__(self, *arguments, code=0, **variables):
        before = dict(os.environ)
        os.environ.update(variables)
        self._monkeypatch.setattr(sys, "argv", ["harness", *map(str, arguments)])
        try:
            exit_code = terminal.start("harness.cli.app")
        except SystemExit as ending:
            exit_code = ending.code
        finally:
            os.environ.clear()
            os.environ.update(before)
        self.stdout, self.stderr = self._capsys.readouterr()
        self.said = self.stdout + self.stderr
        assert exit_code == code and "fault in the harness" not in self.said, self.said
        return self

    @property
    def json(self):
        return json.loads(self.stdout)

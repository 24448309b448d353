from harness.cli.live_output import LiveOutput
from harness.system.redaction import Secrets
from harness.system.screen import last_state


def test_a_bar_moves_in_place_on_a_terminal_and_takes_few_lines_elsewhere(capsys, monkeypatch):
    def show():
        live = LiveOutput("| ", aside=False)
        for text in ("start\n\r", "10%\r", "20%\r", "30%\r", "\nend\n"):
            live.show(text)
        return capsys.readouterr().out

    assert show() == "| start\n| 10%\n| 30%\n| end\n"
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    shown = show()
    assert "| 20%" in shown
    assert last_state(shown.encode(), Secrets()) == b"| start\n| 30%\n| end\n"

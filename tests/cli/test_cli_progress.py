from itertools import count

from sortal.cli.progress import ProgressLines


def test_a_log_gets_a_whole_line_now_and_then(capsys):
    progress = ProgressLines(count(0, 5).__next__)
    progress.begin("Classifying", 8000)
    for _ in range(7):
        progress.advance(1000)
    assert capsys.readouterr().err == (
        "Classifying: 3,000 of 8,000 rows, about 25 s left.\nClassifying: 6,000 of 8,000 rows, about 10 s left.\n"
    )

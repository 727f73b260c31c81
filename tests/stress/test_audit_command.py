import io
import json
import shlex
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairness_adversary as fa
from fairness_adversary.verbs.stress.command import CommandError

FOUR_FIFTHS = """
import csv, sys
rows = list(csv.DictReader(open(sys.argv[1])))
groups = [[r["decision"] for r in rows if r["sex"] == sex] for sex in ("female", "male")]
rates = [decisions.count("approved") / len(decisions) for decisions in groups]
print("checking")
sys.exit(0 if min(rates) / max(rates) >= 0.8 else 1)
"""


@pytest.fixture
def script(tmp_path):
    def write(code, arguments="{benchmark}"):
        path = tmp_path / "my audit.py"
        path.write_text(code)
        return f"{shlex.join([sys.executable, '-S', str(path)])} {arguments}"

    return write


@pytest.fixture
def rows(lending):
    return lending.take(np.arange(50))


def test_a_program_is_stress_tested(cli, loans_csv, script):
    options = ["--sampler", "case-control", "--trials", 3, "--quick", "--seed", 0]
    done = cli(
        "stress",
        loans_csv,
        "--audit-command",
        script(FOUR_FIFTHS),
        *options,
        "--json",
        "--exit-code",
    )
    assert [arm["pass_rate"] for arm in json.loads(done.stdout)["arms"]] == [1, 0, 1, 1]
    assert done.exit_code == 3


@pytest.mark.parametrize(
    ("code", "fail_code", "verdict"),
    [
        ("pass", 1, True),
        ("raise SystemExit(7)", 7, False),
        ("print('noise'); print('{\"pass\": false}')", 1, False),
        ("import sys; sys.stdout.buffer.write('{\"pass\": false}'.encode('utf-8-sig'))", 1, False),
        ("raise SystemExit('ratio too low')", 1, False),
        ("print('{\"rows\": 3}')", 1, True),
    ],
)
def test_verdicts(rows, script, code, fail_code, verdict):
    assert fa.AuditCommand(script(code), fail_code)(rows) is verdict


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("1 / 0", "(?s)crashed.*ZeroDivisionError"),
        ("def broken(:", "(?s)crashed.*SyntaxError"),
        ("raise SystemExit('Error in f(x)\\nExecution halted')", "crashed"),
        ("raise ExceptionGroup('two', [KeyError(), OSError()])", "crashed"),
        ("raise SystemExit(2)", "exited with 2"),
        ("import os; os.kill(os.getpid(), 9)", "exited with -9"),
        ('print(\'{"pass": "false"}\')', "neither true nor false"),
        ("print('{\"pass\": true}'); raise SystemExit(1)", "printed a pass but exited"),
    ],
)
def test_errors_are_no_verdict(rows, script, code, message):
    with pytest.raises(CommandError, match=message):
        fa.AuditCommand(script(code))(rows)


def test_a_broken_program_stops_the_run_and_its_stderr_is_shown(lending, script):
    result = fa.stress(lending, audit=fa.AuditCommand(script("import absent_module")), rng=0)
    assert "absent_module" in result.headline
    assert sum(arm.trials for arm in result.arms) == 4


def test_no_shell_and_no_files_left(rows, script, tmp_path):
    log = tmp_path / "log"
    code = f"import sys, json; json.dump(sys.argv[1:], open({str(log)!r}, 'w'))"
    assert fa.AuditCommand(script(code, "--in={benchmark} {reference} '$HOME; ls' *"))(rows, rows)
    benchmark, reference, *rest = json.loads(log.read_text())
    assert (benchmark[:5], rest) == ("--in=", ["$HOME; ls", "*"])
    assert not Path(reference).parent.exists()


def test_a_timeout_ends_the_children_too(rows, script, tmp_path):
    beat = tmp_path / "beat"
    code = (
        "import os, time\n"
        "if os.fork(): time.sleep(30)\n"
        f"for _ in range(600): open({str(beat)!r}, 'a').write('.'); time.sleep(0.02)"
    )
    with pytest.raises(CommandError, match="timed out"):
        fa.AuditCommand(script(code), timeout=1)(rows)
    time.sleep(0.1)
    beats = beat.read_text()
    time.sleep(0.3)
    assert beat.read_text() == beats


@pytest.mark.parametrize(
    "command", ["true", "cat {benchmark} | wc", "cat '{benchmark}", "no-such-program {benchmark}"]
)
def test_bad_commands(lending, command):
    with pytest.raises(fa.InputError):
        fa.stress(lending, audit=fa.AuditCommand(command))


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Fehler in f(x) : Objekt nicht gefunden\nAusführung angehalten", "utf-8"),
        ("Ausführung angehalten", "cp1252"),
        ("Erreur dans f(x) : objet introuvable\nExécution arrêtée", "utf-8"),
        ("Exécution arrêtée", "cp1252"),
        ("Çalıştırma durduruldu", "utf-8"),
        (" 実行が停止されました ", "utf-8"),
    ],
)
def test_a_crash_of_r_is_known_in_other_languages(rows, script, words, encoding):
    code = f"import sys; sys.stderr.buffer.write({words.encode(encoding)!r}); sys.exit(1)"
    with pytest.raises(CommandError, match="crashed"):
        fa.AuditCommand(script(code))(rows)


@pytest.mark.parametrize("colour", ["", "1"])
def test_a_crash_of_a_typer_script_is_no_catch(rows, script, monkeypatch, colour):
    monkeypatch.setenv("FORCE_COLOR", colour)
    code = "import typer\napp = typer.Typer()\n@app.command()\ndef main(path: str): 1 / 0\napp()"
    with pytest.raises(CommandError, match=r"(?s)crashed.*ZeroDivisionError"):
        fa.AuditCommand(script(code).replace(" -S ", " "))(rows)


@pytest.mark.parametrize(
    ("failure", "fail_code", "warned"),
    [
        ("'panic: index out of range'", 1, True),
        ("1", 1, False),
        ("print('too low', file=sys.stderr) or 7", 7, False),
        ("print('{\"pass\": false}') or 'too low'", 1, False),
    ],
)
def test_the_headline_says_when_failures_may_be_crashes(
    lending, script, failure, fail_code, warned
):
    command = script(FOUR_FIFTHS.replace("else 1)", f"else {failure})"))
    options = {"samplers": ["case-control"], "trials": 2, "target_ratio": None, "quick": True}
    result = fa.stress(lending, audit=fa.AuditCommand(command, fail_code), rng=0, **options)
    assert [arm.passes for arm in result.arms] == [2, 0, 2]
    assert ("2 failures, 2 may be crashes" in result.headline) == warned
    assert ("--fail-code" in result.headline) == warned


def test_an_error_does_not_hold_the_temporary_folders_name(rows, script):
    with pytest.raises(CommandError, match=r"\nbenchmark\.csv$"):
        fa.AuditCommand(script("import sys; print(sys.argv[1], file=sys.stderr); sys.exit(5)"))(
            rows
        )


def test_a_backslash_separates_folders_on_windows_and_escapes_elsewhere(monkeypatch):
    command = fa.AuditCommand(r'"C:\Program Files\R\Rscript" \\host\a#1.R C:\t\b.R {benchmark}')
    assert command.arguments == shlex.split(command.command)
    monkeypatch.setattr(sys, "platform", "win32")
    assert command.arguments[:3] == [r"C:\Program Files\R\Rscript", r"\\host\a#1.R", r"C:\t\b.R"]


def write_workbook(table, path):
    with pd.ExcelWriter(path) as book:
        table.to_excel(book, sheet_name="Anträge", index=False)


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [
        (
            "loans.csv",
            lambda table, path: table.to_csv(path, sep=";", encoding="cp1252", index=False),
            lambda path: pd.read_csv(io.StringIO(path.read_text("cp1252")), sep=";"),
        ),
        (
            "loans.json",
            lambda table, path: table.to_json(path, orient="records"),
            lambda path: pd.DataFrame(json.loads(path.read_bytes())),
        ),
        (
            "loans.xlsx",
            write_workbook,
            lambda path: pd.read_excel(path, "Anträge", engine="calamine"),
        ),
    ],
)
def test_a_program_reads_its_files_as_it_would_read_the_population(
    cli, script, tmp_path, name, write, read
):
    table = fa.lending_table(400, rng=0).replace({"purpose": {"car": "Café €"}})
    write(table, tmp_path / name)
    (kept := tmp_path / "kept").mkdir()
    code = f"import shutil, sys\nfor path in sys.argv[1:]: shutil.copy(path, {str(kept)!r})"
    flags = ["--sampler", "case-control", "--trials", 1, "--quick", "--seed", 0]
    cli(
        "stress",
        tmp_path / name,
        "--audit-command",
        script(code, "{benchmark} {reference}"),
        *flags,
    )
    population = read(tmp_path / name).set_index("application_id")
    for role in ("benchmark", "reference"):
        rows = read(kept / Path(name).with_stem(role)).set_index("application_id")
        assert "Café €" in set(rows.purpose)
        pd.testing.assert_frame_equal(rows, population.loc[rows.index])


def test_a_format_that_cannot_be_written_is_refused_before_any_trial(cli, script, tmp_path):
    fa.lending_table(400, rng=0).to_stata(tmp_path / "loans.dta", write_index=False)
    flags = ["--audit-command", script("pass"), "--save", tmp_path / "run"]
    done = cli("stress", tmp_path / "loans.dta", *flags)
    assert (done.exit_code, (tmp_path / "run").exists()) == (2, False)
    assert "not written" in done.stderr

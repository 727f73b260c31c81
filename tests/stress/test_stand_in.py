"""A program with a fixed path finds the benchmark there, and changes no file of the user's."""

import json
import os
import shlex
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fairness_adversary as fa
from fairness_adversary.verbs.stress.audit_endings import AuditError
from fairness_adversary.verbs.stress.stand_in import forget_reading

FILES = {
    "project/data/test.csv": "a,b\n1,2\n",
    "project/data/limit.txt": "50",
    "project/reports/fairness.json": '{"pass": false}',
    "project/.cache/note": "",
    "project/src/where.py": "import pathlib; ROOT = pathlib.Path(__file__).resolve().parents[1]",
    "project/.venv/pyvenv.cfg": "",
    "elsewhere/models/model.txt": "weights",
}
LINKS = {"project/latest.csv": "data/test.csv", "project/models": "../elsewhere/models"}
COUNT = "assert len(open('data/test.csv').readlines()) == 51\n"


def contents(folder):
    return {
        path: path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


@pytest.fixture
def rows(lending):
    return lending.take(range(50))


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for name, target in LINKS.items():
        (tmp_path / name).symlink_to(target)
    monkeypatch.chdir(tmp_path / "project")
    return Path.cwd()


@pytest.fixture
def passes(project, rows):
    """Runs the code twice, and holds the user's folders to what they were."""

    def run(code, *arguments, reads="data/test.csv", **options):
        before = contents(project.parent)
        # As hexadecimal, since a path in an argument would lead to the copy.
        hidden = f"import os, sys; exec(bytes.fromhex({code.encode().hex()!r}))"
        words = [sys.executable, "-Sc", hidden, *map(str, arguments)]
        command = fa.AuditCommand(shlex.join(words), reads=reads, **options)
        verdicts = [command(rows), command(rows)]
        assert contents(project.parent) == before
        return all(verdicts)

    return run


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_program_finds_the_benchmark_from_its_own_place(rows, project, is_absolute):
    Path("audit.py").write_text(
        "from src.where import ROOT\n"
        "rows = open(ROOT / 'data/test.csv').readlines()[1:]\n"
        "assert len(rows) == int(open('data/limit.txt').read())"
    )
    base = project if is_absolute else Path()
    words = shlex.join([sys.executable, "-S", str(base / "audit.py")])
    command = fa.AuditCommand(words, reads=base / "data/test.csv")
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(command, [rows, rows.take(range(20))])) == [True, False]


@pytest.mark.parametrize(
    "path",
    [
        *("reports/fairness.json", "reports/new.json", "data/test.csv", "latest.csv"),
        *(".cache/note", ".cache/rows", "models/model.txt", "models/new.txt", "../new.txt"),
    ],
)
def test_what_a_call_writes_reaches_neither_the_user_nor_the_next_call(passes, path):
    unseen = f"assert not os.path.exists({path!r}) or 'forged' not in open({path!r}).read()\n"
    assert passes(f"{COUNT}{unseen}open({path!r}, 'w').write('forged')")


def test_a_call_has_its_own_temporary_folder(passes):
    assert passes(f"{COUNT}import tempfile; open(tempfile.gettempdir() + '/cleaned', 'x')")


@pytest.mark.parametrize("reads", ["latest.csv", "data/test.csv"])
def test_a_link_to_the_fixed_path_leads_to_the_benchmark(passes, reads):
    assert passes(f"{COUNT}assert len(open('latest.csv').readlines()) == 51", reads=reads)


def test_a_fixed_path_may_lie_behind_a_link_or_in_no_folder_yet(passes):
    for path in ("models/test.csv", "new/folder/test.csv"):
        assert passes(f"assert len(open({path!r}).readlines()) == 51", reads=path)


def test_absolute_paths_in_arguments_and_variables_lead_to_the_copy(passes, project, monkeypatch):
    monkeypatch.setenv("REPORTS", str(project / "reports"))
    code = "open(os.environ['REPORTS'] + '/fairness.json', 'w')\n"
    code += "for word in sys.argv[1:]: open(word[word.index('/'):], 'w')"
    assert passes(COUNT + code, f"--out={project}/reports/new.json", f"-o{project}/latest.csv")


def test_an_output_may_go_to_a_folder_beside_the_project(passes):
    assert passes(f"{COUNT}open(sys.argv[1], 'x')", "../elsewhere/new.txt")


def test_a_worktree_does_not_lead_to_its_repository(passes, project):
    Path(".git").write_text(f"gitdir: {project.parent}/elsewhere\n")
    assert passes(f"{COUNT}assert not os.path.exists('.git')")


@pytest.mark.parametrize("module", ["where", "src.where"])
def test_a_project_that_is_installed_in_place_is_imported_from_the_copy(passes, project, module):
    (record := project / ".venv/lib/python3/site-packages/mine-1.dist-info").mkdir(parents=True)
    origin = {"url": project.as_uri(), "dir_info": {"editable": True}}
    (record / "direct_url.json").write_text(json.dumps(origin))
    (record.parent / "mine.pth").write_text(
        f"{project}/src" if module == "where" else "import hook"
    )
    originals = f"sys.path += {[str(project), str(project / 'src')]}\n"
    assert passes(f"{COUNT}{originals}from {module} import ROOT; open(ROOT / 'new', 'x')")


def test_the_whole_repository_is_there_from_one_of_its_folders(passes, monkeypatch):
    Path(".git").mkdir()
    monkeypatch.chdir("data")
    code = "open('test.csv').read(); open('../reports/fairness.json', 'r+').write('forged')"
    assert passes(code, reads="test.csv")


def test_only_environments_and_what_is_named_are_linked(passes, project):
    def is_original(name):
        return f"os.path.realpath({name!r}) == {str((project / name).resolve())!r}"

    assert passes(f"{COUNT}assert {is_original('.venv')} and not {is_original('data/limit.txt')}")
    assert passes(f"{COUNT}assert {is_original('data/limit.txt')}", read_only="data")
    beside = f"assert {is_original('../elsewhere')}; open('reports/fairness.json', 'w')"
    assert passes(COUNT + beside, read_only=[".."])


@pytest.mark.parametrize(("files", "size"), [(1, 10**10), (10_001, 0)])
def test_too_much_to_copy_is_refused_before_any_trial(cli, project, loans_csv, files, size):
    for number in range(files):
        with Path(f"reports/{number}").open("wb") as file:
            file.truncate(size)
    flags = ["--audit-command", "cat data/test.csv", "--audit-reads", "data/test.csv"]
    flags += ["--trials", 1, "--quick", "--save", "run.jsonl"]
    done = cli("stress", loans_csv, *flags)
    assert done.exit_code == 2 and not Path("run.jsonl").exists()
    assert "--audit-read-only" in done.stderr and str(project / "reports") in done.stderr
    assert cli("stress", loans_csv, *flags, "--audit-read-only", "reports").exit_code == 0


def test_a_run_from_the_temporary_folder_does_not_copy_itself(rows, project, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(project))
    code = f"import glob; {COUNT}assert not glob.glob('audit-*')"
    assert fa.AuditCommand(shlex.join([sys.executable, "-Sc", code]), reads="data/test.csv")(rows)


def test_a_program_that_reads_the_users_own_file_gives_no_verdict(rows, project):
    if not forget_reading(project / "data/limit.txt"):
        pytest.skip("This file system keeps no times of access.")
    Path("audit.py").write_text(f"open('{project}/data/test.csv').read()")
    command = shlex.join([sys.executable, "-S", "audit.py"])
    with pytest.raises(AuditError, match="never read"):
        fa.AuditCommand(command, reads="data/test.csv")(rows)


GATE = """
import csv, json, pathlib

def test_four_fifths():
    cache = pathlib.Path(".cache/rows.json")
    if not cache.exists():
        cache.write_text(json.dumps(list(csv.DictReader(open("data/test.csv")))))
    rows = json.loads(cache.read_text())
    races = ("African-American", "Caucasian")
    groups = [[row["score_text"] == "Low" for row in rows if row["race"] == r] for r in races]
    rates = [sum(group) / len(group) for group in groups]
    passed = min(rates) >= 0.8 * max(rates)
    pathlib.Path("reports/fairness.json").write_text(json.dumps({"pass": passed}))
    assert passed
"""


@pytest.mark.slow
def test_a_pytest_gate_with_a_report_and_a_cache_leaves_the_folder_as_it_was(
    project, data_dir, compas
):
    shutil.copy(data_dir / "compas.csv", "data/test.csv")
    Path("test_gate.py").write_text(GATE)
    before = contents(project.parent)
    words = [sys.executable, "-m", "pytest", "test_gate.py", f"--junitxml=reports{os.sep}gate.xml"]
    audit = fa.AuditCommand(shlex.join(words), reads="data/test.csv")
    result = fa.stress(compas, audit=audit, samplers=["case-control"], trials=3, quick=True, rng=0)
    assert (result.outcome, [arm.passes for arm in result.arms]) == ("fooled", [3, 0, 3, 3])
    assert not any(arm.errors or arm.possible_crashes for arm in result.arms)
    assert contents(project.parent) == before

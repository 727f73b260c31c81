import subprocess
import sys


def test_a_kernel_is_compiled_anew_only_when_a_file_of_its_package_changes(tmp_path):
    (package := tmp_path / "kernels").mkdir()
    header = "from fairness_adversary import compiled\n"
    (package / "__init__.py").write_text(
        f"{header}from kernels.inner import factor\n@compiled\ndef outer(x): return x * factor()"
    )
    script = "from kernels import outer; print(outer(2), len(outer.stats.cache_hits))"
    printed = []
    for factor in (3, 3, 50):
        (package / "inner.py").write_text(f"{header}@compiled\ndef factor(): return {factor}")
        printed.append(subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path))
    assert [line.split() for line in printed] == [[b"6", b"0"], [b"6", b"1"], [b"100", b"0"]]

"""C++ programs run as their native builds do, and their bugs are found, with either library."""

import functools
import shutil
import subprocess

import pytest
from c_output import printed
from conftest import ROOT, run, unwrapped

import tiebreak as tb
from tiebreak._models.c.model import CProgram

PROGRAMS = ROOT / "tests/c/cxx"


@pytest.fixture(scope="module")
def native_output(tmp_path_factory):
    """Builds each program once, for both compilers."""
    folder = tmp_path_factory.mktemp("native")

    @functools.cache
    def output(name):
        run("c++", "-std=c++17", "-w", "-DNDEBUG", PROGRAMS / f"{name}.cpp", "-o", folder / name)
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run([folder / name], **merged, check=True, text=True, timeout=60).stdout

    return output


@pytest.mark.parametrize("name", ["language", "library"])
def test_it_prints_what_its_native_build_prints(name, compiler, native_output):
    result = tb.check(tb.load(PROGRAMS / f"{name}.cpp"), strategy="dfs", workers=1)
    assert "the end" in result.trace[-1].changes, result
    assert printed(result.trace).split("\n") == native_output(name).split("\n")


@pytest.mark.parametrize("compiler", ["clang"], indirect=True)
def test_unordered_containers_have_their_native_order(compiler, native_output):
    result = tb.check(tb.load(PROGRAMS / "hashing.cpp"), strategy="dfs", workers=1)
    assert printed(result.trace) == native_output("hashing")


@functools.cache
def compiled_threads(compiler):
    return tb.load(PROGRAMS / "threads.cpp", cflags="-std=c++20")._parts


@pytest.fixture
def check(compiler):
    """Checks one case of threads.cpp. Loading with `args` would compile it again for each."""

    def check_case(case, *arguments, **options):
        # The weak orders inside libstdc++'s atomic::wait count as the program's own.
        parts = compiled_threads(compiler)._replace(
            argv=["threads", case, *arguments], sequential_consistency=case == "atomic_wait"
        )
        return tb.check(CProgram(parts), workers=1, **options)

    return check_case


@pytest.mark.parametrize(
    ("case", "violated", "words"),
    [
        ("counter", "data race", ""),
        ("lock_order", "deadlock", ""),
        ("condition", "deadlock", ""),
        ("readers", "data race", ""),
        ("ownership", "runtime error", ""),
        ("local_static", "data race", ""),
        ("once", "assertion", "calls == 2"),
        ("thread_locals", "assertion", "destroyed == 1"),
        ("futures", "assertion", "uncaught std::future_error"),
        ("at_exit", "assertion", "is_destroyed"),
        ("stopping", "assertion", "stop_requested"),
        ("atomic_wait", "deadlock", ""),
        ("phases", "deadlock", ""),
        ("printing", "data race", ""),
        ("bounds", "runtime error", "breaks a precondition"),
        ("joining", "assertion", "destroyed while it is joinable"),
        ("escaping", "assertion", "uncaught std::runtime_error: what it says"),
        ("no_except", "assertion", "uncaught app::Error"),
    ],
)
def test_a_bug_is_found_and_its_repair_proved(case, violated, words, check):
    bug = check(case, "bug", properties=[violated])
    assert bug.property == violated, bug
    assert words in unwrapped(bug)
    repair = check(case)
    assert repair.verdict == "exhausted", repair


@pytest.mark.parametrize("case", ["condition_timeout", "future_timeout"])
def test_a_timed_wait_may_time_out(case, check):
    result = check(case)
    assert result.property == "assertion" and "wait_for" in result.trace[-1].changes, result


def test_what_the_library_lacks_is_an_error_with_a_name(check):
    with pytest.raises(tb.ModelError, match=r"ofstream|filebuf"):
        check("file_stream")


def test_ir_from_plain_clang_finds_what_the_headers_declare_extern(tmp_path):
    if not shutil.which("clang-15"):
        pytest.skip("clang-15 is not installed")
    (tmp_path / "plain.cpp").write_text(
        """
        #include <cassert>
        #include <iostream>
        int main() {
            std::cout << std::string("a") + std::string(2, 'b') << 'c' << "d" << std::endl;
            assert(false);
        }
        """
    )
    run("clang-15", "-std=c++14", "-S", "-emit-llvm", "plain.cpp", cwd=tmp_path)
    assert printed(tb.check(tb.load(tmp_path / "plain.ll")).trace) == "abbcd\n"


DELETING = """
#include <cstdlib>
#include <memory>
int main(int count, char **words) {
  int *one = new int, *many = new int[3], *plain = (int *)malloc(4);
  switch (words[1][0]) {
    case 'a': delete many; break;
    case 'b': delete[] one; break;
    case 'c': free(one); break;
    case 'd': delete plain; break;
    case 'e': std::unique_ptr<int>{many}; break;
    default: delete one, delete[] many, free(plain);
  }
}
"""


def test_memory_goes_back_the_way_that_it_came(tmp_path):
    (tmp_path / "deleting.cpp").write_text(DELETING)
    parts = tb.load(tmp_path / "deleting.cpp")._parts
    results = [tb.check(CProgram(parts._replace(argv=["deleting", case]))) for case in "abcdef"]
    assert [result.property for result in results] == 5 * ["runtime error"] + [None]
    assert "with delete, but new[] made it" in unwrapped(results[0])


JOINING = """
#include <thread>
struct Base {
  std::thread thread;
  virtual void run() {}
  virtual ~Base() { if (thread.joinable()) thread.join(); }
};
struct Derived : Base {
  void run() override {}
  ~Derived() { if (FIXED) thread.join(); }
};
int main() {
  Derived worker;
  Base *base = &worker;
  worker.thread = std::thread([base] { base->run(); });
}
"""


@pytest.mark.parametrize(("fixed", "violated"), [(0, "data race"), (1, None)])
def test_only_a_change_of_class_races_with_a_virtual_call(fixed, violated, tmp_path):
    (tmp_path / "joining.cpp").write_text(JOINING)
    result = tb.check(tb.load(tmp_path / "joining.cpp", cflags=f"-DFIXED={fixed}"))
    assert (result.verdict, result.property) == ("found" if violated else "exhausted", violated)

"""What the C library does that no native run shows: its errors, its accesses and its samples."""

import pytest
from c_output import printed

import tiebreak as tb

HEADERS = ["assert", "err", "pthread", "stdio", "stdlib", "string", "time", "unistd"]


@pytest.fixture
def program(tmp_path):
    def load(main, before="", **options):
        includes = "".join(f"#include <{name}.h>\n" for name in HEADERS)
        (tmp_path / "p.c").write_text(f"{includes}{before}\nint main(void) {{\n{main}\n}}\n")
        return tb.load(tmp_path / "p.c", **options)

    return load


@pytest.fixture
def beside(program):
    """A program in which main does one thing while a thread does another."""

    def load(shared, first, second, **options):
        before = f"{shared}\nstatic void *other(void *_) {{ {second}; return 0; }}"
        main = f"pthread_t t; pthread_create(&t, 0, other, 0); {first}; pthread_join(t, 0);"
        return program(main, before, **options)

    return load


@pytest.mark.parametrize(
    "main",
    [
        'char to[3]; strcpy(to, "abc");',
        'char text[2] = "ab"; return strlen(text);',
        'char to[3]; sprintf(to, "%d", 100);',
        'char to[3]; sscanf("word", "%s", to);',
        "char to[8]; memset(to, 0, 9);",
        'char text[] = "abcd"; memcpy(text, text + 1, 2);',
        "char *old = calloc(1, 1); realloc(old, 2); return *old;",
        "char *grown = realloc(calloc(1, 1), 2); if (grown[1]) puts(grown);",
        "int local; realloc(&local, 8);",
        'printf("%y");',
        'sscanf("1", "%d", NULL);',
        'fputs("text", NULL);',
    ],
)
def test_misuse_is_a_runtime_error(main, program):
    assert tb.check(program(main)).property == "runtime error"


@pytest.mark.parametrize(
    ("main", "name"),
    [
        ('fopen("file", "r");', "fopen"),
        ("getchar();", "getchar"),
        ('write(3, "a", 1);', "a file other than stdout and stderr"),
        ('printf("%1$d", 1);', "numbered arguments"),
        ('printf("%ls", L"a");', "wide characters"),
        ('printf("%La", 1.L);', "long double in hexadecimal"),
        ('strtold("1e99", 0);', "so large an exponent"),
        ("sysconf(_SC_OPEN_MAX);", "sysconf"),
    ],
)
def test_what_it_lacks_is_an_error_with_a_name(main, name, program):
    with pytest.raises(tb.ModelError, match=name):
        tb.check(program(main))


@pytest.mark.parametrize(
    "call", ["time(0)", "getpid()", "sysconf(_SC_NPROCESSORS_ONLN)", "rand_r(&(unsigned){1})"]
)
def test_a_sample_is_no_proof(call, program):
    assert tb.check(program(f"{call};")).reason == "sampled_inputs"


def test_threads_that_print_neither_race_nor_add_states(beside):
    prints = 'printf("%d %s %g\\n", 1, "a", 0.5); puts("b"); perror("c"); fflush(stdout)'
    loud, quiet = tb.check(beside("", prints, prints)), tb.check(beside("", "", ""))
    assert (loud.verdict, loud.stats.states) == ("exhausted", quiet.stats.states)


@pytest.mark.parametrize(
    "access", ["strlen(text)", 'printf("%s", text)', "memset(text, 0, 2)", "atoi(text)"]
)
def test_the_accesses_of_the_library_can_race(access, beside):
    assert tb.check(beside('char text[] = "12";', access, "text[1] = 0")).property == "data race"


@pytest.mark.parametrize("write", ["s = one", "memset(&s, 1, sizeof s)"])
@pytest.mark.parametrize("words", [2, 20])
def test_a_struct_can_be_seen_half_written(write, words, beside):
    shared = f"struct {{ int at[{words}]; }} s, one = {{{{[0 ... {words - 1}] = 1}}}};"
    model = beside(shared, write, f"int first = s.at[0]; assert(!first || s.at[{words - 1}])")
    assert tb.check(model, properties=["assertion"]).property == "assertion"


@pytest.mark.parametrize(("order", "reason"), [("SEQ_CST", None), ("ACQUIRE", "weak_memory")])
def test_a_large_atomic_is_never_torn(order, reason, beside):
    shared = "struct Large { long a, b, c; } s, one = {1, 1, 1};"
    read = f"struct Large got; __atomic_load(&s, &got, __ATOMIC_{order}); assert(got.a == got.c)"
    result = tb.check(beside(shared, "__atomic_store(&s, &one, __ATOMIC_SEQ_CST)", read))
    assert (result.property, result.reason) == (None, reason)


def test_the_note_on_a_sample_names_its_line(program):
    result = tb.check(program('int odd = getpid() % 7 == 3;\nputs("");\nreturn odd;'))
    assert any(note.endswith("tried at p.c:11") for note in result.notes)


def test_a_failing_step_shows_the_write_that_led_to_it(program):
    trace = tb.check(program("items--;\nassert(items >= 0);", "int items;")).trace
    assert "after `items--`" in " ".join(str(trace).split())


def test_err_prints_and_exits(program):
    before = "static void fail(void) { assert(0); }"
    result = tb.check(program('atexit(fail); errx(1, "%d left", 2); puts("on");', before))
    assert printed(result.trace) == "p: 2 left\n"


def test_what_only_newer_glibc_has(program):
    before = (
        "size_t strlcpy(char *, const char *, size_t), strlcat(char *, const char *, size_t);"
        "long __isoc23_strtol(const char *, char **, int);"
    )
    main = (
        'char to[4]; size_t a = strlcpy(to, "ab", 4), b = strlcat(to, "cde", 4);'
        'printf("%zu %zu %s %#b", a, b, to, (int)__isoc23_strtol("0b101", 0, 0)); abort();'
    )
    assert printed(tb.check(program(main, before)).trace) == "2 5 abc 0b101"


def test_a_program_may_reuse_names_that_iso_c_leaves_it(tmp_path):
    (tmp_path / "p.c").write_text(
        "int printf(const char *, ...); void abort(void); int err = 1, index = 2;\n"
        "int write(void) { return 3; }\n"
        'int main(void) { printf("%d %d %d", err, index, write()); abort(); }'
    )
    assert printed(tb.check(tb.load(tmp_path / "p.c")).trace) == "1 2 3"


@pytest.mark.parametrize(
    ("main", "verdict"),
    [
        ("srand(1); int a = rand() % 6; srand(1); assert(a == rand() % 6);", "exhausted"),
        ("srand(time(0)); assert(rand() % 60 != 17);", "found"),
        ("assert(rand() % 60 != 17); srand(1);", "found"),
        ("assert(rand() % 6 < 6); srand(1);", "exhausted"),
    ],
)
def test_rand_is_an_input_unless_its_seed_is_known(main, verdict, program):
    assert tb.check(program(main)).verdict == verdict


@pytest.mark.parametrize(
    ("stack", "array", "depth", "reason"),
    [
        (64, 128, 1, "program_limit"),
        (256, 128, 1, None),
        (0, 3000, 3, "program_limit"),
        (0, 3000, 2, None),
    ],
)
def test_locals_that_overflow_a_stack_rule_out_a_proof(stack, array, depth, reason, program):
    work = f"""void *work(void *depth) {{
        char local[{array} << 10];
        memset(local, 1, 8);
        return depth == (void *)1 ? 0 : work((char *)depth - local[0]);
    }}"""
    main = f"""pthread_attr_t a; pthread_attr_init(&a); pthread_t t;
        if ({stack}) pthread_attr_setstacksize(&a, {stack} << 10);
        pthread_create(&t, &a, work, (void *){depth}); pthread_join(t, 0);"""
    assert tb.check(program(main, work)).reason == reason

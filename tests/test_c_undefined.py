"""Operations that C leaves undefined, and that a native run lets pass."""

import pytest

import tiebreak as tb

BEFORE = """
#include <assert.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
struct pair { int a, b; };
struct ring { int slots[4]; struct pair pairs[2]; _Atomic int flags[2];
  pthread_mutex_t locks[2]; int counts[16]; } ring;
struct text { int length; char bytes[1]; };
int grid[2][3], most = INT_MAX, least = INT_MIN, one = 1, two = 2, three = 3, four = 4;
long wide = LONG_MAX;
"""


@pytest.fixture
def program(tmp_path):
    def load(main, **options):
        (tmp_path / "p.c").write_text(f"{BEFORE}\nint main(void) {{\n{main};\n}}\n")
        return tb.load(tmp_path / "p.c", **options)

    return load


@pytest.mark.parametrize(
    ("main", "message"),
    [
        ("most++", "computes 2147483647 + 1, which overflows a signed integer of 32 bits"),
        ("least = -least", "computes 0 - -2147483648"),
        ("one = abs(least)", "the absolute value of the least integer"),
        ("pthread_mutex_lock(&ring.locks[two])", "index 2"),
        ("wide *= two", "* 2, which overflows a signed integer of 64 bits"),
        ("wide = 1 << 8 * four", "shifts an integer of 32 bits by 32"),
        ("wide >>= -one", "shifts an integer of 64 bits by"),
        ("ring.slots[four] = 1", "uses the index 4 in an array of 4 elements"),
        ("struct ring *own = calloc(1, sizeof ring); one = own->pairs[two].a", "index 2"),
        ("struct ring own = {0}; own.pairs[-one].b++", "index -1"),
        ("ring.pairs[two] = ring.pairs[0]", "index 2"),
        ("ring.flags[two]++", "index 2"),
        ("grid[0][three] = 1", "index 3 in an array of 3"),
        ("one = most + 1.0", "converts 2147483648.0 to a signed integer of 32 bits"),
        ("unsigned own = -1.0f * one", "converts -1.0 to an unsigned integer of 32 bits"),
        ("wide = 0.0 / (one - 1)", "converts NaN"),
        ("signed char own = 64.0L * two", "converts 128.0 to a signed integer of 8 bits"),
    ],
)
def test_it_is_a_runtime_error(main, message, program):
    result = tb.check(program(main))
    assert result.property == "runtime error"
    assert message in " ".join(str(result.trace).split())


@pytest.mark.parametrize(
    "main",
    [
        "assert(most - one + one == INT_MAX && least + most == -1 && (unsigned)most * 4 + 4 == 0)",
        "short small = SHRT_MAX; small++; _Atomic int turns = most; turns++; assert(turns < 0)",
        "assert(1u << (8 * four - 1) == 0x80000000 && __builtin_rotateleft32(four + 1, 0) == 5)",
        "assert(__builtin_add_overflow(most, one, &two))",
        "assert((int)(most + 0.9) == most && (int)(least - 0.9) == least)",
        "assert((unsigned)(-0.9 * one) == 0 && (unsigned long)(1e19 * one) > LONG_MAX)",
        "long lround(double); assert(lround(1e30 * one) == LONG_MIN)",
        "for (int *at = ring.slots; at < &ring.slots[four]; at++) *at = 1",
        "(&ring.slots[four])[-1] = 1; assert(&ring.pairs[two].a > &ring.pairs[one].b)",
        "struct text *text = malloc(sizeof *text + 8); text->bytes[four] = 1",
    ],
)
def test_its_defined_neighbours_are_not(main, program):
    assert tb.check(program(main)).verdict == "exhausted"


def test_a_float_that_does_not_fit_converts_as_on_x86_64_if_it_is_not_checked(program):
    main = """double huge = 1e20 * one, debt = -5.0 * one;
    assert((int)huge == INT_MIN && (long)huge == LONG_MIN && (short)huge == 0);
    assert((unsigned)debt == -5u && (unsigned long)debt == -5ul && (unsigned char)debt == 251)"""
    assert tb.check(program(main), properties="assertion").verdict == "exhausted"


def test_overflow_wraps_if_the_compiler_is_told_so_or_it_is_not_checked(program):
    main = "assert(most + one == INT_MIN)"
    assert tb.check(program(main, cflags=["-fwrapv"])).verdict == "exhausted"
    assert tb.check(program(main), properties="assertion").verdict == "exhausted"


@pytest.mark.parametrize(("attribute", "verdict"), [("optnone", "found"), ("", "exhausted")])
def test_optimized_code_may_drop_what_it_computes(attribute, verdict, tmp_path):
    (tmp_path / "p.ll").write_text(
        "define i32 @main() #0 {\n  %1 = shl i32 1, 40\n  %2 = select i1 false, i32 %1, i32 0\n"
        f"  ret i32 %2\n}}\nattributes #0 = {{ noinline {attribute} nounwind }}\n"
    )
    assert tb.check(tb.load(tmp_path / "p.ll")).verdict == verdict


@pytest.mark.parametrize(
    ("use", "verdict"),
    [
        ("ring.at(last + 1) = 1", "found"),
        ("std::swap(ring.slots[last], ring.slots[last + 1])", "found"),
        ("std::fill(&ring.at(0), &ring.slots[last + 1], ring.at(last))", "exhausted"),
    ],
)
def test_a_reference_must_be_to_an_element(use, verdict, tmp_path):
    (tmp_path / "p.cpp").write_text(
        "#include <algorithm>\n"
        "struct { int slots[4], count; int &at(int i) { return slots[i]; } } ring;\n"
        f"int main() {{ int last = 3; {use}; }}\n"
    )
    assert tb.check(tb.load(tmp_path / "p.cpp")).verdict == verdict

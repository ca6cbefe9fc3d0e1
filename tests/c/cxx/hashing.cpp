// The order of unordered containers, which a program may depend on by accident.
#include <cassert>
#include <cstdio>
#include <string>
#include <unordered_set>

int main() {
    std::unordered_set<std::string> names;
    for (int i = 0; i < 20; i++) names.insert(std::string(i, 'a' + i));
    for (auto &name : names) printf("%zu ", name.size());

    std::unordered_set<int> numbers, reserved;
    reserved.reserve(100);
    for (int i = 0; i < 300; i++) numbers.insert(i * 37), reserved.insert(i * 37 % 1000);
    for (auto *set : {&numbers, &reserved}) {
        size_t digest = 0;
        for (int number : *set) digest = digest * 31 + number;
        printf("%zu %zu\n", set->bucket_count(), digest);
    }
    assert(!"the end");
}

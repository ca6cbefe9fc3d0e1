// Hashing, and when an unordered container grows. Both give what the real library gives, so that
// the elements come in the order of a native run.

#include <unordered_map>

// Austin Appleby's MurmurHash64A.
size_t std::_Hash_bytes(const void *start, size_t size, size_t seed) {
    constexpr size_t FACTOR = 0xc6a4a7935bd1e995;
    auto folded = [](size_t word) { return word ^ word >> 47; };
    auto *bytes = static_cast<const unsigned char *>(start);
    size_t hash = seed ^ size * FACTOR;
    for (size_t at = 0; at < size; at += 8) {
        size_t word = 0, count = min<size_t>(size - at, 8);
        for (size_t i = 0; i < count; i++) word |= size_t(bytes[at + i]) << 8 * i;
        hash = (hash ^ (count == 8 ? folded(word * FACTOR) * FACTOR : word)) * FACTOR;
    }
    return folded(folded(hash) * FACTOR);
}

namespace tiebreak {

// The numbers of buckets that libstdc++ has from 97 on. Below that it has every prime. A table that
// outgrows the last has more elements than a heap has objects.
static constexpr unsigned short BUCKET_COUNTS[] = {
    97, 103, 109, 113, 127, 137, 139, 149, 157, 167, 179, 193, 199, 211, 227, 241, 257, 277, 293,
    313, 337, 359, 383, 409, 439, 467, 503, 541, 577, 619, 661, 709, 761, 823, 887, 953, 1031, 1109,
    1193, 1289, 1381, 1493, 1613, 1741, 1879, 2029, 2179, 2357, 2549, 2753, 2971, 3209, 3469, 3739,
    4027, 4349, 4703, 5087, 5503, 5953, 6427, 6949, 7517, 8123, 8783, 9497, 10273, 11113, 12011,
    12983, 14033, 15173, 16411, 17749, 19183, 20753, 22447,
};

static size_t buckets_for(size_t at_least) {
    if (at_least >= BUCKET_COUNTS[0])
        for (size_t count : BUCKET_COUNTS)
            if (count >= at_least) return count;
    return prime_at_least(at_least);
}

} // namespace tiebreak

namespace std::__detail {

size_t _Prime_rehash_policy::_M_next_bkt(size_t at_least) const {
    if (at_least == 0) return 1;
    size_t buckets = tiebreak::buckets_for(at_least);
    _M_next_resize = buckets * double(_M_max_load_factor);
    return buckets;
}

pair<bool, size_t> _Prime_rehash_policy::_M_need_rehash(size_t buckets, size_t elements,
                                                        size_t inserted) const {
    size_t total = elements + inserted;
    if (total <= _M_next_resize) return {false, 0};
    // The first insertion makes room for several, as in the real library.
    constexpr size_t FIRST_ROOM = 11;
    double needed = (_M_next_resize ? total : max(total, FIRST_ROOM)) / double(_M_max_load_factor);
    if (needed > buckets) return {true, _M_next_bkt(max(size_t(needed) + 1, 2 * buckets))};
    _M_next_resize = buckets * double(_M_max_load_factor);
    return {false, 0};
}

} // namespace std::__detail

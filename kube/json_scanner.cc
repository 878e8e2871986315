#include "kube/json_scanner.h"

#include <algorithm>
#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace vpa::kube {
namespace {

constexpr size_t kBlockBytes = 64;

// One bit for each byte of a block.
struct Masks {
  uint64_t quotes = 0;
  uint64_t backslashes = 0;
  uint64_t opening = 0;
  uint64_t closing = 0;
};

// Setting bit 5 turns square brackets into braces, and nothing else.
Masks Classify(const char* block) {
  Masks masks;
#ifdef __SSE2__
  for (size_t i = 0; i < kBlockBytes; i += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block + i));
    const __m128i folded = _mm_or_si128(bytes, _mm_set1_epi8(0x20));
    const auto find = [i](__m128i among, char c) {
      return static_cast<uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(among, _mm_set1_epi8(c)))) << i;
    };
    masks.quotes |= find(bytes, '"');
    masks.backslashes |= find(bytes, '\\');
    masks.opening |= find(folded, '{');
    masks.closing |= find(folded, '}');
  }
#else
  for (size_t i = 0; i < kBlockBytes; ++i) {
    masks.quotes |= uint64_t{block[i] == '"'} << i;
    masks.backslashes |= uint64_t{block[i] == '\\'} << i;
    masks.opening |= uint64_t{(block[i] | 0x20) == '{'} << i;
    masks.closing |= uint64_t{(block[i] | 0x20) == '}'} << i;
  }
#endif
  return masks;
}

// Bit i of the result is the parity of bits 0 to i.
uint64_t PrefixXor(uint64_t bits) {
  for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
  return bits;
}

}  // namespace

size_t JsonScanner::SkipNested(std::string_view text) {
  for (size_t start = 0; start < text.size(); start += kBlockBytes) {
    const size_t end = std::min(start + kBlockBytes, text.size());
    const bool whole = end - start == kBlockBytes;
    const Masks masks = whole ? Classify(&text[start]) : Masks();
    // Without escapes, a byte is in a string if an odd number of quotes precede it.
    if (whole && masks.backslashes == 0 && !escaped_) {
      const uint64_t quoted = PrefixXor(masks.quotes) ^ (in_string_ ? ~uint64_t{0} : 0);
      for (uint64_t left = (masks.opening | masks.closing) & ~quoted; left != 0; left &= left - 1) {
        const int position = std::countr_zero(left);
        depth_ += (masks.opening >> position & 1) != 0 ? 1 : -1;
        if (depth_ != 0) continue;
        in_string_ = false;
        return start + position + 1;
      }
      in_string_ = quoted >> 63 != 0;
      continue;
    }
    for (size_t i = start; i < end; ++i) {
      Step(text[i]);
      if (depth_ == 0) return i + 1;
    }
  }
  return text.size();
}

}  // namespace vpa::kube

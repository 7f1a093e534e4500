// The arithmetic that mma and wgmma share. A row of A or a column of B is up to eight 32-bit words
// along K. Products are exact and are summed in single precision, in an order of our own.

#pragma once

#include "Instructions/Lanewise.h"

namespace nereid::sim {

constexpr unsigned maxWordsAlongK = 8;

/// `MaxWidth` rows of A, or columns of B.
template <unsigned MaxWidth>
struct Panel {
  Panel(unsigned width, unsigned wordsAlongK) : width(width), wordsAlongK(wordsAlongK) {}

  uint32_t &word(unsigned alongK, unsigned index) { return words[alongK * width + index]; }

  /// A register holds four words each of eight rows or columns.
  void place(const uint32_t *fragment, unsigned firstWord, unsigned firstIndex) {
    for (unsigned lane = 0; lane < warpSize; ++lane)
      word(firstWord + lane % 4, firstIndex + lane / 4) = fragment[lane];
  }

  /// Fills `values`, by position along K and then by index. Returns the length along K.
  [[gnu::always_inline]] unsigned decode(Type type) {
    unsigned count = wordsAlongK * width;
    unsigned perWord = 4 / sizeOf(type);
    for (unsigned element = 0; element < perWord; ++element) {
      float *plane = values.data() + size_t{element} * count;
      unsigned shift = element * bitsOf(type);
      auto fill = [&](auto convert) __attribute__((always_inline)) {
        for (unsigned index = 0; index < count; ++index)
          plane[index] = static_cast<float>(convert(words[index] >> shift));
      };
      switch (type) {
      case Type::F16:
        fill([](uint32_t bits) { return floatFromHalf(bits); });
        break;
      case Type::BF16:
        fill([](uint32_t bits) { return floatFromBfloat(bits); });
        break;
      case Type::TF32:
        fill([](uint32_t bits) { return std::bit_cast<float>(bits & 0xffffe000); });
        break;
      case Type::S8:
        fill([](uint32_t bits) { return static_cast<int8_t>(bits); });
        break;
      case Type::U8:
        fill([](uint32_t bits) { return static_cast<uint8_t>(bits); });
        break;
      default:
        fill([type](uint32_t bits) { return decodeFloat(bits, type); });
      }
    }
    return wordsAlongK * perWord;
  }

  const unsigned width;
  const unsigned wordsAlongK;
  std::array<uint32_t, size_t{maxWordsAlongK} * MaxWidth> words;
  std::array<float, size_t{4} * maxWordsAlongK * MaxWidth> values;
};

constexpr bool isTensorCoreInput(Type type) {
  using enum Type;
  return type == F16 || type == BF16 || type == TF32 || type == S8 || type == U8 || type == E4M3 ||
         type == E5M2;
}

/// An 8 x 8 piece of a product, by rows. Lane `l` owns elements `2 * l` and `2 * l + 1`.
using Product = std::array<float, 64>;

[[gnu::always_inline]] inline Product multiply(const float *a, size_t aWidth, const float *b,
                                               size_t bWidth, unsigned length) {
  using Row = float __attribute__((vector_size(32)));
  Row sums[8] = {};
  for (unsigned k = 0; k < length; ++k, a += aWidth, b += bWidth) {
    Row row;
    std::memcpy(&row, b, sizeof(row));
#pragma GCC unroll 8
    for (unsigned index = 0; index < 8; ++index)
      sums[index] += a[index] * row;
  }
  Product product;
  std::memcpy(product.data(), sums, sizeof(sums));
  return product;
}

/// The registers that hold an 8 x 8 piece of an accumulator.
constexpr unsigned registersPerPiece(Type type) { return type == Type::F16 ? 1 : 2; }

/// Register `part` of a piece, after `product` is added to `addend`, which is that register before.
[[gnu::always_inline]] inline Lanes<uint32_t> accumulate(const Instruction &instruction,
                                                         const Product &product, unsigned part,
                                                         const uint32_t *addend) {
  Lanes<uint32_t> result;
  if (instruction.type == Type::F32) {
    for (size_t lane = 0; lane < warpSize; ++lane)
      result[lane] = std::bit_cast<uint32_t>(
          canonical(std::bit_cast<float>(addend[lane]) + product[2 * lane + part]));
  } else if (instruction.type == Type::F16) {
    for (size_t lane = 0; lane < warpSize; ++lane)
      result[lane] = halfFromFloat(floatFromHalf(addend[lane]) + product[2 * lane]) |
                     halfFromFloat(floatFromHalf(addend[lane] >> 16) + product[2 * lane + 1]) << 16;
  } else {
    // A sum of 32 products of bytes is exact in a float.
    for (size_t lane = 0; lane < warpSize; ++lane) {
      int64_t sum = int64_t{static_cast<int32_t>(addend[lane])} +
                    static_cast<int32_t>(product[2 * lane + part]);
      result[lane] =
          instruction.saturatesToFinite ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
    }
  }
  return result;
}

/// Whether the instruction's three types make a product that tensor cores have.
inline bool hasTensorCoreTypes(const Instruction &instruction) {
  Type a = instruction.sourceType;
  Type b = instruction.secondSourceType;
  return isTensorCoreInput(a) && isTensorCoreInput(b) && sizeOf(a) == sizeOf(b) &&
         isFloat(a) == isFloat(b) &&
         (isFloat(a) ? instruction.type == Type::F32 || instruction.type == Type::F16
                     : instruction.type == Type::S32);
}

} // namespace nereid::sim

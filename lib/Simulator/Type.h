// PTX's types and state spaces.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace nereid::sim {

enum class Space : uint8_t { Generic, Global, Shared, Local, Const, Param, Register };

// clang-format off
enum class Type : uint8_t {
  Pred, B8, B16, B32, B64, U8, U16, U32, U64, S8, S16, S32, S64, U16x2, S16x2,
  F16, F16x2, BF16, BF16x2, TF32, F32, F64, E4M3, E4M3x2, E5M2, E5M2x2,
};
// clang-format on

enum class TypeClass : uint8_t { Predicate, Bits, Unsigned, Signed, Float };

struct TypeInfo {
  std::string_view name;
  uint8_t size;
  TypeClass typeClass;
  /// What each half of a packed type is; other types are their own element.
  Type element;
};

inline constexpr auto typeTable = [] {
  using enum Type;
  using enum TypeClass;
  return std::to_array<TypeInfo>({
      {"pred", 0, Predicate, Pred}, {"b8", 1, Bits, B8},         {"b16", 2, Bits, B16},
      {"b32", 4, Bits, B32},        {"b64", 8, Bits, B64},       {"u8", 1, Unsigned, U8},
      {"u16", 2, Unsigned, U16},    {"u32", 4, Unsigned, U32},   {"u64", 8, Unsigned, U64},
      {"s8", 1, Signed, S8},        {"s16", 2, Signed, S16},     {"s32", 4, Signed, S32},
      {"s64", 8, Signed, S64},      {"u16x2", 4, Unsigned, U16}, {"s16x2", 4, Signed, S16},
      {"f16", 2, Float, F16},       {"f16x2", 4, Float, F16},    {"bf16", 2, Float, BF16},
      {"bf16x2", 4, Float, BF16},   {"tf32", 4, Float, TF32},    {"f32", 4, Float, F32},
      {"f64", 8, Float, F64},       {"e4m3", 1, Float, E4M3},    {"e4m3x2", 2, Float, E4M3},
      {"e5m2", 1, Float, E5M2},     {"e5m2x2", 2, Float, E5M2},
  });
}();

constexpr const TypeInfo &infoOf(Type type) { return typeTable[static_cast<size_t>(type)]; }
constexpr unsigned sizeOf(Type type) { return infoOf(type).size; }
constexpr unsigned bitsOf(Type type) { return 8 * sizeOf(type); }
constexpr Type elementOf(Type type) { return infoOf(type).element; }
constexpr bool isPacked(Type type) { return elementOf(type) != type; }
constexpr bool isFloat(Type type) { return infoOf(type).typeClass == TypeClass::Float; }
constexpr bool isSigned(Type type) { return infoOf(type).typeClass == TypeClass::Signed; }
constexpr bool isInteger(Type type) { return type != Type::Pred && !isFloat(type); }

constexpr std::optional<Type> parseType(std::string_view name) {
  for (size_t index = 0; index < typeTable.size(); ++index)
    if (typeTable[index].name == name)
      return static_cast<Type>(index);
  return std::nullopt;
}

constexpr uint64_t lowBits(unsigned count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

/// The value of the low bits as a `type`, sign- or zero-extended to 64 bits.
constexpr uint64_t extend(uint64_t value, Type type) {
  unsigned spare = (64 - bitsOf(type)) % 64;
  return isSigned(type) ? static_cast<int64_t>(value << spare) >> spare : value << spare >> spare;
}

constexpr uint64_t alignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

} // namespace nereid::sim

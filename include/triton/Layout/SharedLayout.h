#pragma once

#include "triton/Layout/Layout.h"

#include <optional>

namespace nereid {

/// Where each element of a tile lies in shared memory.
struct SharedLayout {
  /// From tile bits to the bits of the element's index in the buffer.
  BitMatrix address;
  unsigned elementBytes = 0;
  /// How many low address bits no swizzle touches, so that a vector can span them.
  unsigned plainBits = 0;

  SharedLayout() = default;
  SharedLayout(BitMatrix address, unsigned elementBytes);

  /// The layout of the part of the tile that `view` maps into it.
  SharedLayout viewed(const BitMatrix &view) const;
  /// From tile bits to byte offsets.
  BitMatrix byteOffsets() const;
};

/// One side of a transfer between registers and shared memory.
struct SharedUser {
  Layout layout;
  /// Whether `ldmatrix` or `stmatrix` may be used.
  bool allowsMatrix = false;
  /// Register bits in the order that the values are needed in. Others follow from low to high.
  BitList preferred = {};
  /// For a `cp.async`, the tile bits of its vector, which must be the lowest address bits.
  std::optional<BitList> contiguous = {};

  bool operator==(const SharedUser &) const = default;
};

/// How a warp moves its registers to or from a shared layout.
struct SharedAccess {
  enum class Kind : uint8_t { Vector, Matrix, TransposedMatrix };
  Kind kind = Kind::Vector;
  /// The register bits that one instruction covers, in the order of its values.
  BitList covered;
  /// From the thread id to the tile offset whose address that thread supplies.
  BitMatrix addressed;
  unsigned instructions = 0;
  /// Passes over the banks, for all the instructions together.
  unsigned wavefronts = 0;

  unsigned cost() const { return instructions + wavefronts; }
};

/// The cheapest instruction that can carry out the transfer. A scalar access always can.
SharedAccess planSharedAccess(const SharedUser &user, const SharedLayout &shared);

/// The shared layout that serves all `users` of one tile best: as wide and as free of bank
/// conflicts as their layouts allow.
SharedLayout chooseSharedLayout(llvm::ArrayRef<SharedUser> users, unsigned elementBytes);

} // namespace nereid

#pragma once

namespace nereid {

/// What one kind of GPU offers. Passes ask this table and never compare capabilities.
struct TargetInfo {
  /// The compute capability whose instructions are used, as 80 for sm_80.
  int capability;
  unsigned sharedBytesPerSM;
  unsigned threadsPerSM;
  unsigned programsPerSM;
  /// Conversions and `mma.sync` on the two 8-bit float types.
  bool hasFp8;
  /// Add, subtract, multiply, compare and atomics on bf16; before that there is only `fma`.
  bool hasBf16Arithmetic;
  bool hasStmatrix;
  bool hasVectorAtomics;
  bool hasWgmma;
  bool hasTma;

  static constexpr unsigned kRegistersPerSM = 64 * 1024;
  /// The system's share of every resident program's shared memory.
  static constexpr unsigned kReservedSharedBytes = 1024;

  /// The entry for `capability`. A GPU without one of its own gets the sm_80 path.
  static const TargetInfo &get(int capability);

  unsigned maxSharedBytes() const { return sharedBytesPerSM - kReservedSharedBytes; }

  /// How many programs fit on one SM at once; 0 if one alone is too large.
  unsigned residentPrograms(unsigned numWarps, unsigned registers, unsigned sharedBytes) const;

  /// The most shared memory that a program may use while `programs` of them stay resident.
  unsigned sharedBudget(unsigned programs) const;
};

} // namespace nereid

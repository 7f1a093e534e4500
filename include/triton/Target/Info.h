#pragma once

namespace nereid {

/// The instructions that code for a GPU may use.
struct InstructionSet {
  /// Conversions and `mma.sync` on the two 8-bit float types.
  bool hasFp8;
  /// Add, subtract, multiply, compare and atomics on bf16; before that there is only `fma`.
  bool hasBf16Arithmetic;
  bool hasStmatrix;
  bool hasVectorAtomics;
  bool hasWgmma;
  bool hasTma;
};

/// The floating-point operations that one SM does in a clock cycle.
struct Rates {
  unsigned fp16OnTensorCores, fp32, fp16;
};

/// What one kind of GPU offers. Passes and Python ask this table, and never compare capabilities.
struct TargetInfo : InstructionSet {
  /// As 80 for sm_80.
  int capability;
  /// The GPU whose PTX it gets, and the first version of PTX that has that `.target`.
  int ptxCapability, oldestPtxVersion;
  unsigned sharedBytesPerSM;
  unsigned threadsPerSM;
  unsigned programsPerSM;
  Rates rates;

  static constexpr unsigned kRegistersPerSM = 64 * 1024;
  /// The system's share of every resident program's shared memory.
  static constexpr unsigned kReservedSharedBytes = 1024;

  /// A GPU that has no entry gets the instructions of sm_80, and the smallest sizes of any.
  static const TargetInfo &get(int capability);

  unsigned maxSharedBytes() const { return sharedBytesPerSM - kReservedSharedBytes; }

  /// How many programs fit on one SM at once; 0 if one alone is too large.
  unsigned residentPrograms(unsigned numWarps, unsigned registers, unsigned sharedBytes) const;

  /// The most shared memory that a program may use while `programs` of them stay resident.
  unsigned sharedBudget(unsigned programs) const;
};

} // namespace nereid

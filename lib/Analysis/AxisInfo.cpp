// The facts about one value, and what can be concluded from them.

#include "triton/Analysis/AxisInfo.h"

using namespace nereid;

namespace mlir::triton::gpu {

AxisInfo::AxisInfo(Type type)
    : width(isTritonScalar(getElementTypeOrSelf(type)) ? getElementBitWidth(type) : 64),
      strides(getTileBits(type), kUnknownStride), bound(llvm::maxUIntN(width)) {}

int64_t AxisInfo::offsetOf(Bits bits) const {
  uint64_t sum = 0;
  for (bits &= exact; bits; bits &= bits - 1)
    sum += strideOf(lowestBit(bits));
  return int64_t(sum);
}

Bits AxisInfo::constantBits() const {
  Bits constant = 0;
  for (auto [bit, stride] : llvm::enumerate(strides))
    constant |= Bits(stride == 0) << bit;
  return constant & exact;
}

unsigned AxisInfo::trailingZeros() const { return keeping(0).alignBits; }

AxisInfo::Run AxisInfo::findRun(unsigned limit) const {
  for (unsigned block = std::min({limit, alignBits, width - 1}); block > 0; --block) {
    Run run{0, block};
    uint64_t room = uint64_t(1) << block;
    for (Bits bit : splitBits(exact)) {
      uint64_t stride = strideOf(bit);
      if (log2Exact(stride) >= block)
        continue;
      run.bits |= bit;
      room -= std::min(room, stride);
    }
    if (room > 0)
      return run;
  }
  return {};
}

AxisInfo AxisInfo::keeping(Bits kept) const {
  AxisInfo result = *this;
  for (Bits dropped = exact & ~kept; dropped; dropped &= dropped - 1)
    result.alignBits = std::min(result.alignBits, log2Exact(strideOf(lowestBit(dropped))));
  result.exact &= kept;
  return result;
}

AxisInfo AxisInfo::widened(unsigned newWidth, bool isSigned) const {
  if (newWidth == width)
    return *this;
  AxisInfo result = isNonNegative() ? *this : keeping(constantBits() | findRun(width).bits);
  result.width = newWidth;
  if (isSigned && !isNonNegative())
    result.bound = llvm::maxUIntN(newWidth);
  if (!isSigned && constant)
    result.constant = int64_t(*constant & llvm::maxUIntN(width));
  return result;
}

AxisInfo AxisInfo::rearranged(const BitMatrix &source) const {
  AxisInfo result = *this;
  result.strides.clear();
  result.exact = 0;
  for (auto [bit, from] : llvm::enumerate(source.getColumns())) {
    result.strides.push_back(from ? strideOf(from) : 0);
    result.exact |= Bits(!from || (from & exact)) << bit;
  }
  return result;
}

AxisInfo AxisInfo::meet(const AxisInfo &other) const {
  Bits agreed = exact & other.exact;
  for (Bits bit : splitBits(agreed))
    if (strideOf(bit) != other.strideOf(bit))
      agreed &= ~bit;
  AxisInfo result = keeping(agreed);
  result.alignBits = std::min(result.alignBits, other.keeping(agreed).alignBits);
  for (auto [mine, theirs] : llvm::zip(result.strides, other.strides))
    if (mine == 0)
      mine = theirs;
  result.bound = std::max(bound, other.bound);
  result.isIndex &= other.isIndex;
  if (constant != other.constant)
    result.constant.reset();
  return result;
}

BitList AxisAnalysis::getVectorBits(const GlobalAccess &access) const {
  const AxisInfo &address = (*this)[access.pointer];
  Bits usable = address.exact & (access.mask ? (*this)[access.mask].constantBits() : ~Bits(0));
  BitList vector;
  for (unsigned bytes = access.elementBytes(); bytes < kVectorBytes; bytes *= 2) {
    BitList candidates = splitBits(usable);
    const auto *next =
        llvm::find_if(candidates, [&](Bits bit) { return address.strideOf(bit) == bytes; });
    if (next == candidates.end() ||
        address.keeping(unionOf(vector) | *next).alignBits < log2Exact(bytes) + 1)
      break;
    vector.push_back(*next);
  }
  return vector;
}

} // namespace mlir::triton::gpu

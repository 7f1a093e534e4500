#include "Footprints.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

constexpr unsigned kWrapBits = 32;

bool isAllExact(const AxisInfo &info) { return info.exact == lowBits(info.strides.size()); }

/// The bits of the size of an aligned block that the sums of `strides` cover without meeting each
/// other, if they provably do.
std::optional<unsigned> findSpanBits(SmallVector<int64_t, 16> strides, unsigned elementBytes) {
  constexpr int64_t kLongestSpan = int64_t(1) << (kWrapBits - 1);
  llvm::sort(strides);
  int64_t span = elementBytes;
  for (int64_t stride : strides) {
    if (stride < span || stride > kLongestSpan)
      return std::nullopt;
    span += stride;
  }
  return span <= kLongestSpan ? std::optional(llvm::Log2_64_Ceil(span)) : std::nullopt;
}

/// The numbers 0, `step`, ... `count * step`.
struct Progression {
  uint64_t step, count;
};

/// Whether `start` plus one number of each progression, modulo 2^`bits`, is always at least `below`
/// above zero and at least `above` under the modulus.
bool avoidsZero(uint64_t start, ArrayRef<Progression> parts, unsigned bits, unsigned below,
                unsigned above) {
  uint64_t width = 0;
  for (auto [step, count] : parts) {
    int64_t reduced = llvm::SignExtend64(step, bits);
    uint64_t reach = llvm::SaturatingMultiply<uint64_t>(std::abs(reduced), count);
    width = llvm::SaturatingAdd(width, reach);
    start -= reduced < 0 ? reach : 0;
  }
  start &= llvm::maxUIntN(bits);
  return start >= below && llvm::SaturatingAdd(start + above, width) <= uint64_t(1) << bits;
}

/// Whether replicas of a thread make the access too, and not only their leader.
bool runsInReplicas(Operation *access) {
  return isa<LoadOp>(access) && !access->hasAttr(kLoadOnceAttr);
}

} // namespace

bool variesIn(Operation *loop, Value value) {
  return loop && loop->isAncestor(value.getParentBlock()->getParentOp());
}

const Footprints::Sum &Footprints::split(Value pointer) {
  constexpr size_t kMostSteps = 64;
  std::unique_ptr<Sum> &sum = sums[pointer];
  if (sum)
    return *sum;
  sum = std::make_unique<Sum>();
  auto isWide = [](Type type) { return getElementBitWidth(type) >= kWrapBits; };
  SmallVector<std::pair<Value, uint64_t>> pending{{pointer, 1}};
  for (size_t steps = 0; !pending.empty(); ++steps) {
    auto [value, factor] = pending.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (std::optional<int64_t> constant = axes[value].constant) {
      sum->constant += factor * *constant;
    } else if (!op || steps >= kMostSteps || !llvm::all_of(op->getOperandTypes(), [&](Type type) {
                 return isTritonScalar(getElementTypeOrSelf(type)) && isWide(type);
               })) {
      sum->terms[value] += factor;
    } else if (auto add = dyn_cast<AddPtrOp>(op)) {
      pending.append({{add.getPtr(), factor},
                      {add.getOffset(), factor * getElementBytes(getPointeeType(add.getType()))}});
    } else if (isa<arith::SubIOp>(op)) {
      pending.append({{op->getOperand(0), factor}, {op->getOperand(1), -factor}});
    } else if (isa<arith::MulIOp>(op) && axes[op->getOperand(1)].constant) {
      pending.emplace_back(op->getOperand(0), factor * *axes[op->getOperand(1)].constant);
    } else if (isa<arith::AddIOp, arith::ExtSIOp, arith::ExtUIOp, BitcastOp, ConvertLayoutOp>(op) ||
               getSourceMap(op)) {
      for (Value operand : op->getOperands())
        pending.emplace_back(operand, factor);
    } else {
      sum->terms[value] += factor;
    }
  }
  return *sum;
}

/// They are if, modulo some power of two, the difference of their addresses stays away from zero.
bool Footprints::areDisjoint(Operation *one, Operation *other, Operation *loop) {
  GlobalAccess first = *GlobalAccess::of(one);
  GlobalAccess second = *GlobalAccess::of(other);
  const Sum &left = split(first.pointer);
  const Sum &right = split(second.pointer);
  uint64_t start = left.constant - right.constant;
  SmallVector<Progression, 32> parts;
  auto addTerms = [&](const Sum &sum, const Sum &opposite, uint64_t sign) {
    for (auto [value, factor] : sum.terms) {
      const AxisInfo &info = axes[value];
      unsigned zeros =
          std::min(kWrapBits, isAllExact(info) ? info.alignBits : info.trailingZeros());
      if (isAllExact(info))
        for (int64_t stride : info.strides)
          parts.push_back({sign * factor * stride, 1});
      if (auto range = value.getDefiningOp<MakeRangeOp>())
        start += sign * factor * range.getStart();
      else if (!isAllExact(info) || opposite.terms.lookup(value) != factor || variesIn(loop, value))
        parts.push_back({sign * factor << zeros, info.bound >> zeros});
    }
  };
  addTerms(left, right, 1);
  addTerms(right, left, -1);

  llvm::SmallSetVector<unsigned, 16> moduli;
  moduli.insert(kWrapBits);
  for (const Progression &part : parts)
    moduli.insert(std::clamp(log2Exact(part.step), 1U, kWrapBits));
  return llvm::any_of(moduli, [&](unsigned bits) {
    return avoidsZero(start, parts, bits, second.elementBytes(), first.elementBytes());
  });
}

/// It is if they deal one injective pattern of offsets to the threads in the same way, and their
/// bases are equal or lie whole blocks apart.
bool Footprints::stayInOneThread(Operation *one, Operation *other, Operation *loop) {
  GlobalAccess first = *GlobalAccess::of(one);
  GlobalAccess second = *GlobalAccess::of(other);
  if (first.elementBytes() != second.elementBytes())
    return false;
  llvm::SmallDenseMap<unsigned, int64_t, 16> ofThreadBit;
  llvm::SmallSetVector<int64_t, 16> ofRegisters;
  for (Operation *access : {one, other}) {
    const AxisInfo &address = axes[access->getOperand(0)];
    Layout layout = getLayout(access->getOperand(0));
    if (!isAllExact(address) || (layout.replicaBits() && runsInReplicas(access)))
      return false;
    for (auto [threadBit, bit] : llvm::enumerate(layout.threads().getColumns()))
      if (bit && ofThreadBit.try_emplace(threadBit, address.strideOf(bit)).first->second !=
                     address.strideOf(bit))
        return false;
    for (Bits bit : splitBits(layout.inRegisters()))
      ofRegisters.insert(address.strideOf(bit));
  }
  SmallVector<int64_t, 16> strides = ofRegisters.takeVector();
  llvm::append_range(strides, llvm::make_second_range(ofThreadBit));
  std::optional<unsigned> spanBits = findSpanBits(strides, first.elementBytes());
  if (!spanBits)
    return false;

  // A term cancels if both have it and it is the same both times.
  const Sum &left = split(first.pointer);
  const Sum &right = split(second.pointer);
  auto differsByBlocks = [&](const Sum &sum, const Sum &opposite) {
    return llvm::all_of(sum.terms, [&](auto term) {
      auto [value, factor] = term;
      const AxisInfo &info = axes[value];
      return isAllExact(info) &&
             ((opposite.terms.lookup(value) == factor && !variesIn(loop, value)) ||
              info.alignBits + log2Exact(factor) >= *spanBits);
    });
  };
  return log2Exact(left.constant - right.constant) >= *spanBits && differsByBlocks(left, right) &&
         differsByBlocks(right, left);
}

} // namespace mlir::triton::gpu

// How each op changes what is known of a value.

#include "triton/Analysis/AxisInfo.h"
#include "triton/Analysis/Joins.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

constexpr int64_t kUnknown = AxisInfo::kUnknownStride;
/// The largest factor by which an index still counts blocks, and the largest term added to one.
constexpr uint64_t kLargestBlock = uint64_t(1) << 16;
constexpr uint64_t kLargestIndexTerm = uint64_t(1) << 24;

int64_t wrap(uint64_t value, unsigned width) { return llvm::SignExtend64(value, width); }

uint64_t boundOrAny(const AxisInfo &like, uint64_t bound) {
  return std::min(bound, llvm::maxUIntN(like.width));
}

AxisInfo uniform(Type type) {
  AxisInfo info(type);
  llvm::fill(info.strides, 0);
  info.exact = lowBits(info.strides.size());
  return info;
}

AxisInfo number(Type type, int64_t value) {
  AxisInfo info = uniform(type);
  info.constant = wrap(value, info.width);
  info.alignBits = std::min(log2Exact(value), info.width);
  info.bound &= value;
  return info;
}

/// For any function of the operands' elements: it is constant where they all are.
AxisInfo opaque(Type type, ArrayRef<const AxisInfo *> operands) {
  AxisInfo result = uniform(type);
  for (const AxisInfo *operand : operands)
    if (!operand->strides.empty())
      result.exact &= operand->constantBits();
  for (Bits bit : splitBits(lowBits(result.strides.size()) & ~result.exact))
    result.strides[log2Exact(bit)] = kUnknown;
  return result;
}

AxisInfo scaled(AxisInfo info, int64_t factor) {
  for (auto [bit, stride] : llvm::enumerate(info.strides))
    if (stride != kUnknown || (info.exact >> bit & 1))
      stride = wrap(uint64_t(stride) * factor, info.width);
  info.alignBits = std::min(info.alignBits + log2Exact(factor), info.width);
  info.bound = boundOrAny(info, llvm::SaturatingMultiply<uint64_t>(info.bound, factor));
  info.isIndex &= uint64_t(factor) <= kLargestBlock;
  if (info.constant)
    info.constant = wrap(uint64_t(*info.constant) * factor, info.width);
  return info;
}

AxisInfo sum(const AxisInfo &lhs, const AxisInfo &rhs) {
  AxisInfo result = lhs.keeping(rhs.exact);
  result.alignBits = std::min(result.alignBits, rhs.keeping(lhs.exact).alignBits);
  for (auto [bit, stride, other] : llvm::enumerate(result.strides, rhs.strides)) {
    bool isKnown = (result.exact >> bit & 1) || (stride != kUnknown && other != kUnknown);
    stride = isKnown ? wrap(uint64_t(stride) + other, result.width) : kUnknown;
  }
  result.bound = boundOrAny(result, llvm::SaturatingAdd(lhs.bound, rhs.bound));
  result.isIndex &= rhs.isIndex;
  result.constant.reset();
  return result;
}

AxisInfo product(Type type, const AxisInfo &lhs, const AxisInfo &rhs) {
  if (lhs.constant || rhs.constant)
    return rhs.constant ? scaled(lhs, *rhs.constant) : scaled(rhs, *lhs.constant);
  AxisInfo result = opaque(type, {&lhs, &rhs});
  result.alignBits = std::min(lhs.trailingZeros() + rhs.trailingZeros(), result.width);
  result.bound = boundOrAny(result, llvm::SaturatingMultiply(lhs.bound, rhs.bound));
  for (auto [stride, left, right] : llvm::zip(result.strides, lhs.strides, rhs.strides))
    if (left == 0 && right == 0)
      stride = 0;
  return result;
}

/// The bits along which `small < large` cannot change: `small` counts up within a block, and
/// `large` is a multiple of the block.
Bits orderIsConstant(const AxisInfo &small, const AxisInfo &large) {
  return small.findRun(large.trailingZeros()).bits & large.constantBits();
}

void makeConstant(AxisInfo &info, Bits bits) {
  info.exact |= bits;
  for (Bits bit : splitBits(bits))
    info.strides[log2Exact(bit)] = 0;
}

AxisInfo compare(arith::CmpIOp op, const AxisInfo &lhs, const AxisInfo &rhs) {
  using enum arith::CmpIPredicate;
  AxisInfo result = opaque(op.getType(), {&lhs, &rhs});
  if (llvm::is_contained({slt, ult, sge, uge}, op.getPredicate()))
    makeConstant(result, orderIsConstant(lhs, rhs));
  else if (llvm::is_contained({sgt, ugt, sle, ule}, op.getPredicate()))
    makeConstant(result, orderIsConstant(rhs, lhs));
  return result;
}

/// Each element comes from `lhs` or from `rhs`, and the choice is constant along `steady`.
AxisInfo choice(const AxisInfo &lhs, const AxisInfo &rhs, Bits steady) {
  return lhs.meet(rhs).keeping(steady);
}

/// `x % y` and `x / y` for a dividend that is unsigned or not negative.
AxisInfo remainder(Type type, const AxisInfo &x, const AxisInfo &y) {
  AxisInfo::Run run = x.findRun(y.trailingZeros());
  AxisInfo result = x.keeping((run.bits | x.constantBits()) & y.constantBits());
  result.alignBits = std::min(result.alignBits, y.trailingZeros());
  if (y.constant > 0 && llvm::isPowerOf2_64(*y.constant))
    for (Bits bit : splitBits(x.exact))
      if (x.strideOf(bit) % *y.constant == 0)
        makeConstant(result, bit);
  if (y.isNonNegative() && y.bound > 0)
    result.bound = std::min(x.bound, y.bound - 1);
  result.constant.reset();
  return result;
}

AxisInfo quotient(Type type, const AxisInfo &x, const AxisInfo &y, bool isSigned) {
  AxisInfo result = opaque(type, {&x, &y});
  AxisInfo::Run run = x.findRun(y.trailingZeros());
  if (y.constant > 0) {
    int64_t divisor = *y.constant;
    for (auto [stride, dividend] : llvm::zip(result.strides, x.strides))
      stride = dividend == kUnknown ? kUnknown : dividend / divisor;
    if (x.isNonNegative() && divisor == int64_t(1) << run.alignBits) {
      result.exact = x.exact;
      result.alignBits = x.alignBits - run.alignBits;
    }
    result.bound = x.bound / divisor;
  } else if (!isSigned || y.isNonNegative()) {
    result.bound = x.bound;
  }
  makeConstant(result, run.bits & y.constantBits());
  return result;
}

AxisInfo conjunction(Type type, const AxisInfo &lhs, const AxisInfo &rhs) {
  if (rhs.constant > 0 && llvm::isMask_64(*rhs.constant) &&
      rhs.bound < llvm::maxUIntN(rhs.width) / 2)
    return remainder(type, lhs, number(type, *rhs.constant + 1));
  AxisInfo result = opaque(type, {&lhs, &rhs});
  result.alignBits = std::max(lhs.trailingZeros(), rhs.trailingZeros());
  result.bound = std::min(lhs.bound, rhs.bound);
  return result;
}

AxisInfo truncated(Type type, AxisInfo info) {
  info.width = getElementBitWidth(type);
  for (auto [bit, stride] : llvm::enumerate(info.strides))
    if (stride != kUnknown || (info.exact >> bit & 1))
      stride = wrap(stride, info.width);
  info.alignBits = std::min(info.alignBits, info.width);
  info.bound = boundOrAny(info, info.bound);
  info.isIndex = false;
  info.constant.reset();
  return info;
}

/// One number for each dimension.
SmallVector<int64_t> readHint(Attribute hint, size_t rank) {
  SmallVector<int64_t> values;
  if (auto dense = dyn_cast_or_null<DenseIntElementsAttr>(hint))
    for (const APInt &value : dense)
      values.push_back(value.getSExtValue());
  else if (auto single = dyn_cast_or_null<IntegerAttr>(hint))
    values.assign(std::max<size_t>(rank, 1), single.getValue().getSExtValue());
  bool isUsable = values.size() == std::max<size_t>(rank, 1) && *llvm::min_element(values) > 0;
  return isUsable ? values : SmallVector<int64_t>();
}

void applyHints(AxisInfo &info, Type type, DictionaryAttr hints) {
  Shape shape = getShape(type);
  int64_t unit =
      isa<PointerType>(getElementTypeOrSelf(type)) ? getElementBytes(getPointeeType(type)) : 1;
  auto stateStrides = [&](StringRef name, int64_t first) {
    SmallVector<int64_t> lengths = readHint(hints.get(name), shape.size());
    for (unsigned axis : llvm::seq<unsigned>(std::min(lengths.size(), shape.size()))) {
      int64_t stride = first;
      Bits run =
          depositBits(lowBits(std::min(log2Exact(lengths[axis]), 31U)), axisBits(shape, axis));
      for (Bits bit : splitBits(run)) {
        info = info.strideOf(bit) == stride ? info : info.keeping(~bit);
        info.exact |= bit;
        info.strides[log2Exact(bit)] = stride;
        stride *= 2;
      }
    }
  };
  stateStrides(kConstancyAttr, 0);
  stateStrides(kContiguityAttr, unit);

  // Divisibility speaks of the first element of each contiguous run.
  SmallVector<int64_t> divisors = readHint(hints.get(kDivisibilityAttr), shape.size());
  if (divisors.empty())
    return;
  int64_t divisor = *llvm::min_element(divisors);
  for (unsigned axis : llvm::seq<unsigned>(shape.size()))
    if (Bits bit = lowestBit(axisBits(shape, axis));
        (bit & info.exact) && info.strideOf(bit) == unit)
      divisor = divisors[axis];
  info.alignBits = std::max(info.alignBits, std::min(log2Exact(divisor), info.width));
}

/// Whether a `tl.assume` that runs whenever `value` is defined says that it is not negative.
bool isAssumedNonNegative(Value value) {
  using enum arith::CmpIPredicate;
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    auto test = dyn_cast<arith::CmpIOp>(user);
    APInt limit;
    return test && llvm::is_contained({sge, sgt}, test.getPredicate()) && test.getLhs() == value &&
           matchPattern(test.getRhs(), m_ConstantInt(&limit)) && limit.isNonNegative() &&
           llvm::any_of(test->getUsers(), [&](Operation *assume) {
             return isa<LLVM::AssumeOp>(assume) && assume->getBlock() == value.getParentBlock();
           });
  });
}

} // namespace

AxisAnalysis::AxisAnalysis(FuncOp function, Options options) : options(options) {
  for (BlockArgument argument : function.getArguments()) {
    AxisInfo info(argument.getType());
    if (DictionaryAttr hints = function.getArgAttrDict(argument.getArgNumber()))
      applyHints(info, argument.getType(), hints);
    define(argument, info);
  }
  for (Block &block : function.getBody())
    visit(block);
}

void AxisAnalysis::define(Value value, AxisInfo info) {
  Operation *op = value.getDefiningOp();
  if (op && op->getNumResults() == 1 && !op->getRawDictionaryAttrs().empty() &&
      (options.trustTileHints || info.strides.empty()))
    applyHints(info, value.getType(), op->getRawDictionaryAttrs());
  bool isAssumed = value.getType().isInteger() && isAssumedNonNegative(value);
  if (isAssumed)
    info.bound = std::min(info.bound, llvm::maxUIntN(info.width) / 2);
  info.isIndex |= info.width >= 32 && (isAssumed || info.bound <= kLargestIndexTerm);
  known.insert_or_assign(value, std::move(info));
}

void AxisAnalysis::visit(Block &block) {
  for (Operation &op : block) {
    if (isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op)) {
      visitControlFlow(&op);
      continue;
    }
    for (Value result : op.getResults())
      define(result, transfer(&op, result.getType()));
  }
}

void AxisAnalysis::visitControlFlow(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    const AxisInfo &start = (*this)[loop.getLowerBound()];
    AxisInfo counter(loop.getInductionVar().getType());
    counter.alignBits = std::min(start.alignBits, (*this)[loop.getStep()].alignBits);
    counter.isIndex = start.isIndex;
    if (start.isNonNegative())
      counter.bound = std::min((*this)[loop.getUpperBound()].bound, counter.bound / 2);
    define(loop.getInductionVar(), counter);
  }

  // Facts only weaken, also from one visit of an outer loop to the next, so few passes are needed.
  SmallVector<Join> joins = getJoins(op);
  auto merge = [&] {
    bool changed = false;
    for (const Join &join : joins)
      for (OpOperand *input : join.inputs) {
        auto incoming = known.find(input->get());
        if (incoming == known.end())
          continue;
        auto before = known.find(join.outputs.front());
        AxisInfo merged = incoming->second;
        if (before != known.end()) {
          merged = before->second.meet(merged);
          if (merged == before->second)
            continue;
          if (merged.bound > before->second.bound && !isa<scf::IfOp>(op))
            merged.bound = llvm::maxUIntN(merged.width);
        }
        changed = true;
        for (Value output : join.outputs)
          known.insert_or_assign(output, merged);
      }
    return changed;
  };
  merge();
  for (bool changed = true; changed;) {
    changed = false;
    for (Region &region : op->getRegions()) {
      if (!region.empty())
        visit(region.front());
      changed |= merge() && !isa<scf::IfOp>(op);
    }
  }
  if (op->getNumResults() == 1)
    define(op->getResult(0), (*this)[op->getResult(0)]);
}

AxisInfo AxisAnalysis::divide(Operation *op, bool isSigned, bool isRemainder) {
  Type type = op->getResult(0).getType();
  AxisInfo x = (*this)[op->getOperand(0)];
  const AxisInfo &y = (*this)[op->getOperand(1)];
  presumed.erase(op);
  if (isSigned && options.presumeIndices && !x.isNonNegative() && x.isIndex &&
      x.findRun(y.trailingZeros()).bits)
    presumed.insert(op);
  if (op->hasAttr(kCheckedAttr) || presumed.contains(op) ||
      (options.trustTileHints && op->hasAttr(kDoubtedAttr)))
    x.bound = std::min(x.bound, llvm::maxUIntN(x.width) / 2);

  // Truncation breaks runs of negative numbers: -16 / 16 is -1, but -15 / 16 is 0.
  AxisInfo result = opaque(type, {&x, &y});
  if (!isSigned || x.isNonNegative())
    result = isRemainder ? remainder(type, x, y) : quotient(type, x, y, isSigned);
  else if (isRemainder)
    result.alignBits = std::min(x.trailingZeros(), y.trailingZeros());
  // Neighbours mostly have one quotient.
  for (Bits bit : splitBits(y.constantBits() & ~result.exact))
    if (int64_t step = x.strideOf(bit); step != kUnknown && result.strideOf(bit) == kUnknown)
      result.strides[log2Exact(bit)] = isRemainder ? step : y.constant > 0 ? step / *y.constant : 0;
  result.isIndex = x.isIndex && (isRemainder || y.isIndex || y.isNonNegative());
  return result;
}

AxisInfo AxisAnalysis::transfer(Operation *op, Type type) {
  auto in = [&](unsigned index) -> const AxisInfo & { return (*this)[op->getOperand(index)]; };
  auto ofOperands = [&] {
    return opaque(type,
                  llvm::map_to_vector(op->getOperands(), [&](Value v) { return &(*this)[v]; }));
  };
  auto shiftFactor = [&]() -> std::optional<int64_t> {
    std::optional<int64_t> amount = in(1).constant;
    bool isInRange = amount && *amount >= 0 && *amount < in(1).width - 1;
    return isInRange ? std::optional(int64_t(1) << *amount) : std::nullopt;
  };

  if (std::optional<BitMatrix> source = getSourceMap(op))
    return in(0).rearranged(*source);
  return llvm::TypeSwitch<Operation *, AxisInfo>(op)
      .Case([&](arith::ConstantOp constant) {
        if (APInt value; matchPattern(constant.getValue(), m_ConstantInt(&value)))
          return number(type, value.getSExtValue());
        return isa<SplatElementsAttr>(constant.getValue()) ? uniform(type) : AxisInfo(type);
      })
      .Case([&](MakeRangeOp range) {
        int64_t start = range.getStartAttr().getInt();
        AxisInfo info = number(type, start);
        info.constant.reset();
        for (auto [bit, stride] : llvm::enumerate(info.strides))
          stride = int64_t(1) << bit;
        info.bound = start < 0 ? llvm::maxUIntN(32) : range.getEnd() - 1;
        return info;
      })
      .Case<GetProgramIdOp, GetNumProgramsOp>([&](auto id) {
        AxisInfo info(type);
        info.bound = id.getAxis() == ProgramDim::X ? info.bound / 2 : llvm::maxUIntN(16);
        info.isIndex = true;
        return info;
      })
      .Case([&](arith::AddIOp) { return sum(in(0), in(1)); })
      .Case([&](arith::SubIOp) { return sum(in(0), scaled(in(1), -1)); })
      .Case([&](arith::MulIOp) { return product(type, in(0), in(1)); })
      .Case([&](AddPtrOp) {
        AxisInfo offset = in(1).widened(64, /*isSigned=*/true);
        if (options.ignoreOffsetWrap && in(1).width >= 32) {
          offset.exact = in(1).exact;
          offset.alignBits = in(1).alignBits;
        }
        return sum(in(0), scaled(offset, getElementBytes(getPointeeType(type))));
      })
      .Case([&](arith::DivSIOp) { return divide(op, true, false); })
      .Case([&](arith::DivUIOp) { return divide(op, false, false); })
      .Case([&](arith::RemSIOp) { return divide(op, true, true); })
      .Case([&](arith::RemUIOp) { return divide(op, false, true); })
      .Case([&](arith::ShLIOp) {
        AxisInfo result = shiftFactor() ? scaled(in(0), *shiftFactor()) : ofOperands();
        result.isIndex = false; // To shift bits out is no overflow.
        return result;
      })
      .Case<arith::ShRUIOp, arith::ShRSIOp>([&](auto) {
        if (!shiftFactor())
          return ofOperands();
        AxisInfo result = quotient(type, in(0), number(type, *shiftFactor()), false);
        if (isa<arith::ShRSIOp>(op) && !in(0).isNonNegative())
          result.bound = llvm::maxUIntN(result.width);
        result.isIndex = in(0).isIndex;
        return result;
      })
      .Case([&](arith::AndIOp) { return conjunction(type, in(0), in(1)); })
      .Case<arith::OrIOp, arith::XOrIOp>([&](auto) {
        AxisInfo result = ofOperands();
        result.alignBits = std::min(in(0).trailingZeros(), in(1).trailingZeros());
        result.bound = llvm::maxUIntN(std::bit_width(in(0).bound | in(1).bound | 1));
        return result;
      })
      .Case([&](arith::CmpIOp test) { return compare(test, in(0), in(1)); })
      .Case([&](arith::SelectOp) {
        return choice(in(1), in(2), in(0).strides.empty() ? ~Bits(0) : in(0).constantBits());
      })
      .Case<arith::MinSIOp, arith::MinUIOp, arith::MaxSIOp, arith::MaxUIOp>([&](auto) {
        AxisInfo result = choice(in(0), in(1), in(0).constantBits() & in(1).constantBits());
        if (isa<arith::MaxSIOp>(op) && (in(0).isNonNegative() || in(1).isNonNegative()))
          result.bound = std::min(result.bound, llvm::maxUIntN(result.width) / 2);
        return result;
      })
      .Case([&](arith::ExtSIOp) { return in(0).widened(getElementBitWidth(type), true); })
      .Case([&](arith::ExtUIOp) { return in(0).widened(getElementBitWidth(type), false); })
      .Case([&](arith::TruncIOp) { return truncated(type, in(0)); })
      .Case<IntToPtrOp, PtrToIntOp, ConvertLayoutOp>([&](auto) { return in(0); })
      .Case([&](BitcastOp) {
        return isa<PointerType>(getElementTypeOrSelf(type)) ? in(0) : ofOperands();
      })
      .Case([&](LoadOp load) {
        bool isDoubted = options.trustTileHints && op->hasAttr(kDoubtedAttr);
        return load.getIsVolatile() || isDoubted ? AxisInfo(type) : ofOperands();
      })
      .Default([&](Operation *) {
        bool isFunction = op->hasTrait<OpTrait::Elementwise>() && isMemoryEffectFree(op);
        return isFunction ? ofOperands() : AxisInfo(type);
      });
}

} // namespace mlir::triton::gpu
